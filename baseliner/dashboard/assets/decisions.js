// Follows the threshold as it is dragged. Every figure and word comes from the server's stops: see explorer.py.
(() => {
  let reach = 1;

  function nearest(thresholds, value) {
    const distances = thresholds.map((threshold) => Math.abs(threshold - value));
    return distances.indexOf(Math.min(...distances));
  }

  function withMarker(figure, traceIndex, stop) {
    const { x, y } = figure.data[traceIndex];
    const marker = { ...figure.data.at(-1), x: [x[stop]], y: [y[stop]] };
    return { data: [...figure.data.slice(0, -1), marker], layout: structuredClone(figure.layout) };
  }

  const orNull = (value) => (Number.isNaN(value) ? null : (value ?? null)); // a number field that was emptied holds NaN

  function recount() {
    baseliner.afterPause("recount", () => dash_clientside.set_props("threshold-recount", { data: { at: Date.now() } }));
  }

  // The address mirrors the fields, and shown.py reads it back.
  function edited(...values) {
    const { inputs_list: inputs, triggered } = dash_clientside.callback_context;
    const [page, advised] = values.slice(inputs.length);
    const query = Object.fromEntries(inputs.map(({ id }, place) => [page.fields[id], orNull(values[place])]));
    if (query.threshold === advised?.threshold) query.threshold = null;
    query.control ??= 0; // or the live promotion's would come back
    baseliner.afterPause("address", () => baseliner.rememberQuery({ ...query, costs: null }));
    if (triggered.some((cause) => cause.prop_id.startsWith("costs-"))) recount();
    return dash_clientside.no_update;
  }

  // The box holds the threshold. It is written only by the slider, by the reset button and, while it holds the
  // recommended threshold, by a new recommendation.
  function follow(stops, slid, typed, _resets, advised) {
    const { no_update: same, callback_context: context } = dash_clientside;
    const causes = context.triggered.map((cause) => cause.prop_id);
    const drawn = causes.includes("drag-stops.data") || !causes.some((cause) => cause.startsWith("drag-"));
    const from = (id) => !drawn && causes.some((cause) => cause.startsWith(id));
    const recommended = stops.recommended ?? null;
    typed = orNull(typed);
    let box = typed;
    if (from("drag-reset") || (drawn && box === advised.threshold)) box = recommended;
    else if (from("drag-slider")) box = stops.thresholds[nearest(stops.thresholds, slid)];

    const threshold = box ?? recommended;
    const stop = stops.thresholds?.indexOf(threshold) ?? -1;
    let texts = context.outputs_list.filter(({ property }) => property === "children").map(() => "…");
    let figures = [same, same];
    let slider = [same, same, same];
    if (stop >= 0) {
      reach = stops.reach;
      texts = stops.texts[stop];
      figures = [withMarker(stops.curve, 0, stop), withMarker(stops.roc, 1, stop)];
      if (!from("drag-slider")) slider = [threshold, reach, reach / 1000];
    } else if (threshold < 0 || threshold > 1) {
      texts[1] = "A threshold is a probability. Give a number from 0 to 1.";
    } else if (stops.thresholds) {
      recount();
    } else {
      texts[1] = "";
    }
    const costs = stops.costs ? { costs: stops.costs, query: stops.query } : {};
    const stores = drawn ? [{ threshold: recommended }, costs] : [same, same];
    return [...texts, ...figures, ...slider, box === typed ? same : box, box === recommended || !stops.costs, ...stores];
  }

  function dragOnPlot(event) {
    const surface = event.target.closest?.("#drag-surface");
    // A finger on the plot is more likely scrolling past it, and has the slider.
    if (!surface || event.pointerType === "touch") return;
    if (event.type === "pointerdown" && event.button === 0) surface.setPointerCapture(event.pointerId);
    if (!surface.hasPointerCapture(event.pointerId)) return;
    const box = surface.getBoundingClientRect();
    const [left, right] = ["--left", "--right"].map((side) => parseFloat(getComputedStyle(surface).getPropertyValue(side)));
    const share = (event.clientX - box.left - left) / (box.width - left - right);
    dash_clientside.set_props("drag-slider", { value: Math.min(Math.max(share, 0), 1) * reach });
  }

  document.addEventListener("pointerdown", dragOnPlot);
  document.addEventListener("pointermove", dragOnPlot);
  window.dash_clientside = window.dash_clientside ?? {};
  window.dash_clientside.decisions = { edited, follow };
})();
