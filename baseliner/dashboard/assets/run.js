// Clicks on the plots of a run's page, and the boundary that follows the threshold.
(() => {
  function clicked() {
    const { prop_id, value } = dash_clientside.callback_context.triggered.find((each) => each.value) ?? {};
    return value && { point: value.points[0], plot: prop_id.slice(0, prop_id.lastIndexOf(".")) };
  }

  window.dash_clientside = window.dash_clientside ?? {};
  window.dash_clientside.run = {
    pickPenalty() {
      const click = clicked();
      if (!click) return;
      const { layout } = document.getElementById(click.plot).querySelector(".js-plotly-plot");
      const url = new URL(location);
      url.searchParams.set("penalty", layout.meta.penalties[click.point.pointNumber]);
      baseliner.navigate(url.pathname + url.search);
    },
    openRow() {
      const point = clicked()?.point;
      const explained = document.querySelector(".tabs a[href$='view=row']");
      // A click on the shading has a z, and no row.
      if (!explained || point?.customdata === undefined || "z" in point) return;
      baseliner.navigate(`${explained.getAttribute("href")}&row=${point.customdata}`);
    },
    moveBoundary(threshold, figure) {
      baseliner.rememberQuery({ threshold });
      const moved = (trace) => ({ ...trace, contours: { ...trace.contours, start: threshold, end: threshold } });
      return [{ ...figure, data: figure.data.map((trace) => (trace.type === "contour" ? moved(trace) : trace)) }, threshold];
    },
  };
})();
