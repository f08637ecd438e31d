// Follows the threshold as it is dragged. Every figure and word comes from the server's stops: see explorer.py.
(() => {
  // Browsers limit how often the address may change, and a drag would pass that limit.
  const ADDRESS_PAUSE = 300;
  let addressTimer = null;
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

  function remember(changes) {
    const path = location.pathname;
    addressTimer = setTimeout(() => location.pathname === path && baseliner.rememberQuery(changes), ADDRESS_PAUSE);
  }

  function follow(stops, slid, typed) {
    const { no_update: same, PreventUpdate, callback_context: context } = dash_clientside;
    clearTimeout(addressTimer);
    if (!stops?.thresholds) return [...context.outputs_list.slice(1).map(() => same), null];
    const causes = context.triggered.map((cause) => cause.prop_id);
    const from = (id) => !causes.includes("drag-stops.data") && causes.some((cause) => cause.startsWith(id));
    let wanted = stops.start ?? stops.recommended;
    if (from("drag-reset")) wanted = stops.recommended;
    else if (from("drag-slider")) wanted = slid;
    else if (from("drag-typed")) {
      wanted = typed;
      if (typed === null || !(typed >= 0 && typed <= 1)) {
        baseliner.notify("A threshold is a probability. Give a number from 0 to 1.", "danger");
        wanted = slid;
      } else if (!stops.thresholds.includes(typed)) {
        // The server has not counted this one yet.
        baseliner.rememberQuery({ ...stops.query, threshold: typed });
        baseliner.refresh();
        throw PreventUpdate;
      }
    }
    const stop = nearest(stops.thresholds, wanted);
    const threshold = stops.thresholds[stop];
    const recommended = threshold === stops.recommended;
    if (from("drag")) remember({ ...stops.query, costs: null, threshold: recommended ? null : threshold });
    reach = stops.reach;
    const figures = [withMarker(stops.curve, 0, stop), withMarker(stops.roc, 1, stop)];
    const slider = from("drag-slider") ? [same, same, same] : [threshold, reach, reach / 1000];
    const costs = from("drag") ? same : { costs: stops.costs, query: stops.query };
    return [...stops.texts[stop], ...figures, threshold, ...slider, threshold, recommended, costs];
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
  window.dash_clientside.decisions = { follow };
})();
