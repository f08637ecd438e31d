// The browser's half of submitting.py: what happens between a press of a button and its callback.
(() => {
  const PAUSE = 300; // milliseconds; browsers also limit how often the address may change
  const paused = new Map();
  let held = null;

  // Does something once the user pauses, or sooner if they click. A later call with the same key replaces it.
  function afterPause(key, act) {
    const path = location.pathname;
    const run = () => {
      clearTimeout(timer);
      paused.delete(key);
      if (location.pathname === path) act();
    };
    const timer = setTimeout(run, PAUSE);
    clearTimeout(paused.get(key)?.timer);
    paused.set(key, { run, timer });
  }

  // A field such as "5e" has no value, and would be sent as a blank.
  function reportUnreadable() {
    return [...document.querySelectorAll("#page input")].some((input) => {
      if (!input.validity.badInput) return false;
      input.closest("details")?.setAttribute("open", "");
      return input.offsetParent !== null && !input.reportValidity();
    });
  }

  function mayPress(control) {
    if ("submit" in control.dataset) {
      if (document.documentElement.classList.contains("loading")) {
        held = control;
        return false;
      }
      if (reportUnreadable()) return false;
    }
    return !control.dataset.confirm || confirm(control.dataset.confirm);
  }

  function beforeClick(event) {
    for (const { run } of [...paused.values()]) run();
    const control = event.target.closest("[data-submit], [data-confirm]");
    if (control && !mayPress(control)) event.stopPropagation();
  }

  function release() {
    const control = held;
    held = null;
    if (control) setTimeout(() => control.isConnected && control.click());
  }

  document.addEventListener("click", beforeClick, { capture: true });
  document.addEventListener("drawing", () => (held = null));
  document.addEventListener("drawn", release);
  window.baseliner = { ...window.baseliner, afterPause };
})();
