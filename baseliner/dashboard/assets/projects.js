// The controls of projects/controls.py, and sending a file again after a failed read.
(() => {
  const FAILED_JOB = ".action-parts .job[data-state=failed]";
  let lastFile = null;
  let retrying = false;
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

  document.addEventListener("choose", ({ target, detail: value }) => target.dataset.action && act(target, { value }));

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
})();
