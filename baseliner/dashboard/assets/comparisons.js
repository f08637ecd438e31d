// The leaderboard's ticks, whose state is kept in the address.
(() => {
  const MAX_RUNS = 50;
  const ids = (text) => text.split(",").filter((id) => Number(id) > 0);

  document.addEventListener("click", (event) => {
    const tick = event.target.closest(".run-tick");
    if (!tick) return;
    // The address is ahead of the page when two ticks follow each other quickly.
    const current = new URLSearchParams(location.search).get("runs");
    const selected = new Set(ids(current ?? tick.closest("[data-selected]").dataset.selected));
    const own = ids(tick.dataset.runs);
    const clear = own.every((id) => selected.has(id));
    for (const id of own) clear ? selected.delete(id) : selected.add(id);
    if (selected.size > MAX_RUNS) return baseliner.notify(`At most ${MAX_RUNS} runs can be selected.`, "danger");
    tick.setAttribute("aria-checked", !clear);
    // No run has the id 0, and an empty value would bring back the default selection.
    baseliner.rememberQuery({ runs: [...selected].join(",") || 0 });
    baseliner.refresh();
  });

  let form = null;
  new MutationObserver(() => {
    const name = document.getElementById("annotation-name");
    if (name !== form) name?.focus();
    form = name;
  }).observe(document.body, { childList: true, subtree: true });
})();
