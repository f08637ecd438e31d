// What components.Scripted names: the browser's own controls for forms.py, and the deferring of plots.
(() => {
  const SETTLE = 600; // milliseconds; keys change a closed select at every step on the way
  const MAX_AT_ONCE = 500; // options; a longer list is drawn when the user comes to it
  const element = (...parts) => React.createElement(...parts);
  const idOf = (id) => id && dash_component_api.stringifyId(id);
  const labelled = (keys, labels) => keys.map((key, place) => [key, labels?.[place] ?? key]);
  const without = (values, value) => values.filter((other) => other !== value);

  // What is typed lives here, so it outlasts a redrawing of the page, which resets `value`.
  function Draft({ id, saved, value, attributes, setProps }) {
    const [edit, setEdit] = React.useState(null);
    React.useEffect(() => {
      if ((value ?? null) !== edit) setProps({ value: edit });
    });
    const onChange = ({ target }) => setEdit(target.value === saved ? null : target.value);
    const props = { id: idOf(id), className: "draft", autoComplete: "off", value: edit ?? saved, onChange, ...attributes };
    return element(attributes.rows ? "textarea" : "input", props);
  }

  function Select({ id, options: keys, labels, value, placeholder, clearable, attributes, setProps }) {
    const [keyed, setKeyed] = React.useState(null);
    const [visited, setVisited] = React.useState(false);
    const typing = React.useRef(false);
    const options = labelled(keys, labels);
    let entries = visited || options.length <= MAX_AT_ONCE ? options : options.filter(([key]) => key === value);
    if (clearable || !entries.some(([key]) => key === value)) entries = [[null, placeholder ?? ""], ...entries];

    function choose({ target, key }) {
      setKeyed(null);
      if (key === value) return;
      setProps({ value: key });
      target.dispatchEvent(new CustomEvent("choose", { bubbles: true, detail: key }));
    }

    React.useEffect(() => {
      const timer = keyed && setTimeout(choose, SETTLE, keyed);
      return () => clearTimeout(timer);
    }, [keyed]);

    return element(
      "select",
      {
        id: idOf(id),
        value: String((keyed ? keyed.key : value) ?? ""),
        onChange: ({ target }) => (typing.current ? setKeyed : choose)({ target, key: entries[target.selectedIndex][0] }),
        onKeyDown: ({ key }) => (typing.current = !["Enter", " ", "Tab"].includes(key)),
        onPointerDown: () => (typing.current = false),
        onFocus: () => setVisited(true),
        onBlur: () => keyed && choose(keyed),
        ...attributes,
      },
      entries.map(([key, label]) => element("option", { key, value: key ?? "", hidden: key === null && !clearable }, label)),
    );
  }

  function SelectMany({ options, labels, value, placeholder, setProps, ...props }) {
    const held = new Set(value);
    const chip = ([key, label]) => {
      const remove = () => setProps({ value: without(value, key) });
      return element("button", { key, type: "button", "aria-label": `Remove ${label}`, onClick: remove }, label);
    };
    return element(
      "div",
      { className: "select-many" },
      labelled(options, labels).filter(([key]) => held.has(key)).map(chip),
      element(Select, {
        ...props,
        options: options.filter((key) => !held.has(key)),
        labels: labels?.filter((_, place) => !held.has(options[place])),
        value: null,
        placeholder: held.size ? "Add…" : placeholder,
        setProps: (added) => setProps({ value: [...value, added.value] }),
      }),
    );
  }

  function Ticks({ id, type, options, questions, value, children, attributes, setProps }) {
    const labels = React.Children.toArray(children);
    const tick = (key, place) => {
      const checked = [value].flat().includes(key);
      const next = type === "radio" ? key : checked ? without(value, key) : [...value, key];
      const onChange = () => (!questions || confirm(questions[place])) && setProps({ value: next });
      return element("label", { key }, element("input", { type, name: idOf(id), value: key, checked, onChange }), labels[place]);
    };
    return element("div", { id: idOf(id), ...attributes }, options.map(tick));
  }

  function Slider({ id, value, max, step, attributes, setProps }) {
    const onChange = ({ target }) => setProps({ value: target.valueAsNumber });
    return element("input", { id: idOf(id), type: "range", min: 0, max, step, value, onChange, ...attributes });
  }

  function DateInput({ id, value, setProps }) {
    // A date that is half typed has no value, and must not pass for a blank.
    const report = ({ target }) => setProps({ value: target.validity.badInput ? "incomplete" : target.value });
    return element("input", { id: idOf(id), type: "date", defaultValue: value ?? "", onChange: report, onBlur: report });
  }

  // Plots take most of a page's drawing time. So the words are painted first, then one plot for each frame.
  const painted = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  let turn = Promise.resolve();

  function Deferred({ children }) {
    const [due, setDue] = React.useState(false);
    React.useEffect(() => {
      turn = turn.then(painted).then(() => setDue(true));
    }, []);
    return due ? children : null;
  }

  window.baseliner_components = { Draft, Select, SelectMany, Ticks, Slider, DateInput, Deferred };
})();
