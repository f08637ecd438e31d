// The leaderboard's ticks, whose state is kept in the address.
(() => {
  const MAX_RUNS = 50;
  const ids = (text) => text.split(",").filter((id) => Number(id) > 0);

  document.addEventListener("click", (event) => {
    const tick = event.target.closest(".run-tick");
    if (!tick) return;
    const selected = new Set(ids(new URLSearchParams(location.search).get("runs") ?? ""));
    const own = ids(tick.dataset.runs);
    const clear = own.every((id) => selected.has(id));
    for (const id of own) clear ? selected.delete(id) : selected.add(id);
    if (selected.size > MAX_RUNS) return baseliner.notify(`At most ${MAX_RUNS} runs can be selected.`, "danger");
    tick.setAttribute("aria-checked", !clear);
    baseliner.rememberQuery({ runs: [...selected].join(",") });
    baseliner.refresh();
  });

  let form = null;
  new MutationObserver(() => {
    const name = document.getElementById("annotation-name");
    if (name !== form) name?.focus();
    form = name;
  }).observe(document.body, { childList: true, subtree: true });
})();
