// A pond's chart is fetched and drawn only while it is on the screen, and only when it has news.

const charts = new WeakMap();
const onScreen = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      charts.get(target).visible = isIntersecting;
      draw(target);
    }
  },
  { rootMargin: "200px" },
);

export function show(place, pond) {
  if (!charts.has(place)) {
    charts.set(place, {});
    onScreen.observe(place);
  }
  const wanted = JSON.stringify([pond.time, pond.source, pond.do, pond.forecast, place.clientWidth]);
  Object.assign(charts.get(place), { site: pond.site, wanted });
  draw(place);
}

export function forget(place) {
  onScreen.unobserve(place);
  charts.get(place).drawing?.finalize();
}

async function draw(place) {
  const chart = charts.get(place);
  const { wanted } = chart;
  if (!window.vegaEmbed || !chart.visible || chart.busy || chart.drawn === wanted) return;
  chart.busy = true;
  try {
    const query = new URLSearchParams({ site: chart.site });
    const response = await fetch(`/api/chart?${query}`, { signal: AbortSignal.timeout(20e3) });
    if (!response.ok) return;
    const spec = await response.json();
    if (spec) {
      const size = { width: place.clientWidth, height: place.clientHeight, autosize: { type: "fit", contains: "padding" } };
      chart.drawing?.finalize();
      chart.drawing = await vegaEmbed(place, { ...spec, ...size }, { ast: true, actions: false, renderer: "svg" });
    }
    chart.drawn = wanted;
  } catch (error) {
    console.warn(error); // The next poll tries again.
  } finally {
    chart.busy = false;
  }
}
