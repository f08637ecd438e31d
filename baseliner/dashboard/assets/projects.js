// The controls of projects/controls.py, and sending a file again after a failed read.
(() => {
  const SETTLE = 600; // milliseconds; arrow keys change a closed select at every step on the way
  const FAILED_JOB = ".action-parts .job[data-state=failed]";
  let lastFile = null;
  let retrying = false;
  let keyedAt = 0;
  let pending = null;
  let queue = Promise.resolve();

  function readFields(form) {
    const values = Object.fromEntries([...form.querySelectorAll("[name]")].map((field) => [field.name, field.value]));
    return { ...values, missing: values.missing.split(";").map((code) => code.trim()).filter(Boolean) };
  }

  // One step of a callback leads to the next after a short gap, so a lull has to last.
  async function settled() {
    for (let lull = 0; lull < 3; lull = baseliner.isBusy() ? 0 : lull + 1) {
      await new Promise((resolve) => setTimeout(resolve, 30));
    }
  }

  // An action starts from the settings on the page, so it waits until the one before it has been drawn.
  function act(control, extra) {
    const action = JSON.parse(control.dataset.action);
    const data = { ...action, arguments: { ...action.arguments, ...extra }, at: Date.now() };
    const path = location.pathname;
    queue = queue.then(async () => {
      if (baseliner.isBusy()) await settled();
      if (location.pathname !== path) return;
      dash_clientside.set_props("projects-action", { data });
      await settled();
    });
  }

  document.addEventListener("click", (event) => {
    const button = event.target.closest("button[data-action], .upload-again");
    if (!button || event.detail > 1) return;
    const form = button.closest(".reading-form");
    if (button.dataset.action) return act(button, form && { fields: readFields(form) });
    retrying = true;
    baseliner.upload(button.closest(".upload-panel").querySelector(".drop-zone"), lastFile);
    retrying = false;
  });

  document.addEventListener("keydown", () => (keyedAt = Date.now()));
  document.addEventListener("change", ({ target }) => {
    if (!target.matches("select[data-action]")) return;
    if (pending?.target === target) clearTimeout(pending.timer);
    const wait = Date.now() - keyedAt < SETTLE ? SETTLE : 0;
    pending = { target, timer: setTimeout(() => act(target, { value: target.value }), wait) };
  });

  document.addEventListener("upload", ({ target, detail: { file, url } }) => {
    const panel = target.closest(".upload-panel");
    if (!panel) return;
    lastFile = file;
    const options = { extend: panel.querySelector("[name=extend]")?.value };
    if (retrying) Object.assign(options, readFields(panel.querySelector(".reading-form")));
    for (const [name, values] of Object.entries(options)) {
      for (const value of [values].flat().filter(Boolean)) url.searchParams.append(name, value);
    }
  });

  document.addEventListener("click", ({ target }) => target.closest(FAILED_JOB) && baseliner.refresh());

  // Dash's select has no value of its own. It takes the server's when that is new, or a change was refused.
  const applied = new WeakMap();
  new MutationObserver(() => {
    const refused = document.querySelector(`${FAILED_JOB}, .toast.danger`);
    const newlyRefused = refused && !applied.has(refused) && applied.set(refused);
    for (const select of document.querySelectorAll("select[data-value]")) {
      const wanted = `${select.dataset.action} ${select.dataset.value} ${select.textContent}`;
      const stale = applied.get(select) !== wanted || (newlyRefused && select.dataset.action);
      if (stale) select.value = select.dataset.value;
      applied.set(select, wanted);
    }
  }).observe(document.body, {
    childList: true,
    subtree: true,
    attributeFilter: ["data-value", "data-action", "data-state", "value"],
  });
})();
