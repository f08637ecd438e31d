// Light or dark: the system's scheme, until the user picks one.
(() => {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const root = document.documentElement;
  const apply = () => {
    root.dataset.scheme = localStorage.getItem("scheme") ?? (system.matches ? "dark" : "light");
  };
  apply();
  system.addEventListener("change", apply);
  document.addEventListener("click", (event) => {
    if (event.target.id !== "scheme") return;
    localStorage.setItem("scheme", root.dataset.scheme === "dark" ? "light" : "dark");
    apply();
  });
})();
