// Streams uploads and follows jobs. The markup is made in progress.py.
(() => {
  const UNREACHABLE = "The server cannot be reached. Check that Baseliner is still running.";
  const followed = new WeakSet();
  const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
  const part = (host, name) => host.querySelector(`.meter-${name}`);
  const active = (job) => job.state === "queued" || job.state === "running";

  function show(host, share, step) {
    const bar = host.querySelector("progress");
    if (share > 0) bar.value = share;
    else bar.removeAttribute("value");
    part(host, "step").textContent = [step, share > 0 && `${Math.floor(share * 100)}%`].filter(Boolean).join(" · ");
  }

  function fail(host, message) {
    host.dataset.state = "failed";
    part(host, "error").textContent = message;
  }

  function moveOn(host, then = host.dataset.then) {
    if (then) baseliner.navigate(then);
    else baseliner.refresh();
  }

  async function anyWorker() {
    const response = await fetch("/api/jobs").catch(() => null);
    return !response?.ok || (await response.json()).workers.length > 0;
  }

  function showNoWorker(host) {
    const link = Object.assign(document.createElement("a"), { href: "/jobs", textContent: "See the jobs" });
    part(host, "step").replaceChildren("No worker is alive. ", link);
  }

  // Resolves to the job once it has ended, or to nothing if the user has left the page.
  async function follow(host, id, onChange) {
    part(host, "cancel").onclick = async () => {
      const response = await fetch(`/api/jobs/${id}/cancel`, { method: "POST" });
      if (!response.ok) baseliner.notify((await response.json()).error, "danger");
    };
    let last = null;
    let staffed = true;
    let askedAt = Date.now();
    for (let wait = 100; host.isConnected; wait = Math.min(wait * 1.1, 1000)) {
      const response = await fetch(`/api/jobs/${id}`).catch(() => null);
      if (!response || response.status >= 500) {
        show(host, 0, UNREACHABLE);
      } else {
        const job = await response.json();
        if (!host.isConnected) return;
        if (!response.ok) return { state: "failed", error: job.error };
        if (job.state === "queued" && Date.now() - askedAt > 5000) {
          staffed = await anyWorker();
          askedAt = Date.now();
        }
        show(host, job.progress, job.message);
        if (job.state === "queued" && !staffed) showNoWorker(host);
        const now = JSON.stringify(job);
        if (now !== last) onChange?.(job);
        last = now;
        if (!active(job)) return job;
      }
      await pause(wait);
    }
  }

  async function followJob(host) {
    followed.add(host);
    const { job: id, store, steps } = host.dataset;
    const job = await follow(host, id, steps && ((data) => dash_clientside.set_props(steps, { data })));
    if (!job) return;
    if (store) dash_clientside.set_props(store, { data: job });
    if (job.state === "failed") return fail(host, job.error);
    host.dataset.state = "ended";
    if (!store) moveOn(host, job.state === "done" ? host.dataset.then : null);
  }

  // Resolves to the finished request, or to nothing if the user cancelled it.
  function send(zone, url, file) {
    const request = new XMLHttpRequest();
    request.open("POST", url);
    request.responseType = "blob";
    request.setRequestHeader("Content-Type", "application/octet-stream");
    request.upload.onprogress = (event) => show(zone, event.loaded / event.total, "Uploading");
    request.upload.onload = () => show(zone, 0, "Working");
    part(zone, "cancel").onclick = () => request.abort();
    return new Promise((resolve, reject) => {
      request.onload = () => resolve(request);
      request.onabort = () => resolve();
      request.onerror = () => reject(new Error("The upload broke off. Check the file's size, and that Baseliner is running."));
      request.send(file);
    });
  }

  function save(request, fallbackName) {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(request.response);
    link.download = /filename="?([^";]+)/.exec(request.getResponseHeader("Content-Disposition"))?.[1] ?? fallbackName;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  }

  async function upload(zone, file) {
    if (zone.dataset.state === "busy") return;
    const url = new URL(zone.dataset.url, location);
    url.searchParams.set("filename", file.name);
    // A page may listen, to add to the query or to send the file again later.
    zone.dispatchEvent(new CustomEvent("upload", { bubbles: true, detail: { file, url } }));
    zone.dataset.state = "busy";
    part(zone, "label").textContent = file.name;
    show(zone, 0, "Uploading");
    try {
      const request = await send(zone, url, file);
      if (!request) return;
      if (request.status === 401) return location.reload();
      const isJson = request.response.type.includes("json");
      const answer = isJson ? JSON.parse(await request.response.text()) : null;
      if (request.status >= 400) throw new Error(answer?.error ?? `The server refused the file: ${request.statusText}.`);
      if (!isJson) return save(request, "download.csv");
      if (answer.job) {
        const job = await follow(zone, answer.job);
        if (job?.state === "failed") throw new Error(job.error);
        if (job?.state !== "done") return;
      }
      if (!zone.isConnected) return;
      moveOn(zone, zone.dataset.then?.replace("{project}", encodeURIComponent(answer.project)).replace("{job}", answer.job));
    } catch (error) {
      fail(zone, error.message);
    } finally {
      if (zone.dataset.state === "busy") delete zone.dataset.state;
    }
  }

  document.addEventListener("click", (event) => {
    const zone = event.target.closest(".drop-target")?.parentElement;
    if (!zone) return;
    // A new input each time, or choosing the same file again would raise no event.
    const picker = Object.assign(document.createElement("input"), { type: "file" });
    picker.onchange = () => upload(zone, picker.files[0]);
    picker.click();
  });

  // A file dropped anywhere goes to the page's only zone, and never replaces the page.
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      const zones = [...document.querySelectorAll(".drop-zone")].filter((zone) => zone.checkVisibility());
      const target = event.target.closest(".drop-zone") ?? (zones.length === 1 ? zones[0] : null);
      for (const zone of zones) zone.toggleAttribute("data-over", type === "dragover" && zone === target);
      if (type !== "drop" || !target) return;
      if (event.dataTransfer.files.length === 1) upload(target, event.dataTransfer.files[0]);
      else fail(target, "That was several files. Drop one at a time.");
    });
  }

  window.baseliner = { ...window.baseliner, upload, UNREACHABLE };

  new MutationObserver(() => {
    for (const host of document.querySelectorAll(".job")) if (!followed.has(host)) followJob(host);
  }).observe(document.body, { childList: true, subtree: true });
})();
