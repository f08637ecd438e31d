// Navigation without reloads, toasts and the tooltips of terms.
(() => {
  const root = document.documentElement;
  let shownPath = null;
  let requests = 0;
  let callbacks = 0; // on their way to the server or back
  let arriving = true; // by a link, whose fragment has yet to be scrolled to

  function refresh() {
    root.classList.add("loading");
    document.dispatchEvent(new Event("drawing"));
    const data = {
      url: location.pathname + location.search,
      moved: location.pathname !== shownPath,
      request: ++requests,
    };
    dash_clientside.set_props("address", { data });
  }

  function navigate(url) {
    if (url.startsWith("/login")) return location.assign(url);
    if (new URL(url, location).href !== location.href) history.pushState(null, "", url);
    arriving = true;
    refresh();
  }

  function revise(url) {
    if (new URL(url, location).pathname === location.pathname) navigate(url);
  }

  function withQuery(changes) {
    const url = new URL(location);
    for (const [key, value] of Object.entries(changes)) {
      if (String(value ?? "") === "") url.searchParams.delete(key);
      else url.searchParams.set(key, value);
    }
    return url.pathname + url.search.replaceAll("%2C", ",");
  }

  function rememberQuery(changes) {
    history.replaceState(null, "", withQuery(changes));
  }

  function notify(message, tone = "ok") {
    const toast = document.createElement("div");
    toast.className = `toast notice ${tone}`;
    toast.textContent = message;
    toast.onclick = () => toast.remove();
    document.getElementById("toasts").replaceChildren(toast);
    setTimeout(() => toast.remove(), tone === "danger" ? 20000 : 5000);
  }

  function shown({ title, moved, request }) {
    if (request !== requests) return;
    root.classList.remove("loading");
    document.title = title;
    explain(null);
    if (moved && shownPath !== null) {
      document.querySelector(".toast.danger")?.remove();
      document.getElementById("page").focus({ preventScroll: true });
      scrollTo(0, 0);
    }
    shownPath = location.pathname;
    if (arriving) setTimeout(() => document.getElementById(location.hash.slice(1))?.scrollIntoView(), 100);
    arriving = false;
    if (!moved) document.dispatchEvent(new Event("drawn"));
  }

  function explain(target) {
    const tooltip = document.getElementById("tooltip");
    const term = target?.closest?.(".term");
    tooltip.hidden = !term;
    if (!term) return;
    tooltip.textContent = term.getAttribute("aria-description");
    const box = term.getBoundingClientRect();
    const centred = box.left + box.width / 2 - tooltip.offsetWidth / 2;
    const above = box.top - tooltip.offsetHeight - 8;
    tooltip.style.left = `${Math.max(8, Math.min(centred, root.clientWidth - tooltip.offsetWidth - 8)) + scrollX}px`;
    tooltip.style.top = `${(above < 8 ? box.bottom + 8 : above) + scrollY}px`;
  }

  // A link that is only a query changes those keys of the address, and keeps the others.
  function followLink(event) {
    const link = event.target.closest("a:is([href^='/'], [href^='?']):not([href^='/api/'], [download], [target])");
    if (!link || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    const href = link.getAttribute("href");
    navigate(href.startsWith("?") ? withQuery(Object.fromEntries(new URLSearchParams(href))) : href);
  }

  // Following a fragment would add to the history and draw the page again.
  function jump(event) {
    const link = event.target.closest("a[href^='#']");
    const place = link && document.getElementById(link.hash.slice(1));
    if (!place) return;
    event.preventDefault();
    place.scrollIntoView({ behavior: "smooth" });
    (place.matches("[tabindex]") ? place : place.querySelector("a, button"))?.focus({ preventScroll: true });
  }

  // Dash says nothing to the user when a request fails or the session has ended.
  const send = fetch;
  window.fetch = async (url, options) => {
    const isCallback = String(url).includes("_dash-update-component");
    callbacks += isCallback;
    try {
      const response = await send(url, options);
      if (response.status === 401) location.reload();
      if (isCallback && response.status >= 400) root.classList.remove("loading");
      return response;
    } catch (error) {
      if (isCallback) {
        root.classList.remove("loading");
        notify(baseliner.UNREACHABLE, "danger");
      }
      throw error;
    } finally {
      callbacks -= isCallback;
    }
  };

  const isBusy = () => callbacks > 0 || root.classList.contains("loading");

  addEventListener("popstate", refresh);
  document.addEventListener("click", followLink);
  document.addEventListener("click", jump);
  document.addEventListener("mouseover", ({ target }) => {
    explain(target.closest(".term") ?? document.querySelector(":focus-visible"));
  });
  document.addEventListener("focusin", (event) => explain(event.target));
  document.addEventListener("keydown", (event) => event.key === "Escape" && explain(null));

  window.baseliner = { ...window.baseliner, navigate, revise, refresh, rememberQuery, notify, isBusy };
  window.dash_clientside = window.dash_clientside ?? {};
  window.dash_clientside.shell = {
    start: () => refresh(),
    shown,
    command() {
      for (const { value } of dash_clientside.callback_context.triggered) {
        if (value) baseliner[value.name](...value.arguments);
      }
    },
    query(value, id) {
      navigate(withQuery({ page: null, [id.query]: value }));
    },
  };
})();
