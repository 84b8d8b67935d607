const element = (id) => document.getElementById(id);
const collection = (features) => ({ type: "FeatureCollection", features });
const feature = (geometry, properties = {}) => ({ type: "Feature", geometry, properties });
const fromTiles = (name) => ({ source: "tiles", "source-layer": name });
const noFeatures = { type: "geojson", data: collection([]) };
const RED = "#d1432b", BLUE = "#2f6f9f", INK = "#1f2d3a";
const plural = (count, one, many) => (count === 1 ? one : many);

function openMap(options) {
  try {
    return new maplibregl.Map(options);
  } catch (error) {
    element("map-error").textContent = "The map can't be drawn. It needs WebGL, which may be turned off in this browser.";
    throw error;
  }
}

// The style names no glyph server, so MapLibre draws labels in the browser's own fonts.
const map = openMap({
  container: "map",
  center: [11, 49],
  zoom: 4,
  maxZoom: 20,
  doubleClickZoom: false,
  attributionControl: { compact: false, customAttribution: "GeoNames (CC BY 4.0), Natural Earth" },
  style: {
    version: 8,
    sources: {
      tiles: { type: "vector", tiles: [`${location.origin}/tiles/{z}/{x}/{y}`], maxzoom: 20 },
      ranges: noFeatures, outline: noFeatures, clicks: noFeatures, matches: noFeatures,
    },
    layers: [
      { id: "sea", type: "background", paint: { "background-color": "#d3e3ee" } },
      { id: "countries", type: "fill", ...fromTiles("countries"),
        paint: { "fill-color": "#fbfaf6", "fill-antialias": false } },
      { id: "borders", type: "line", ...fromTiles("countries"), paint: { "line-color": "#bcc5cb" } },
      { id: "rivers", type: "line", ...fromTiles("rivers"), paint: { "line-color": "#b0d0e6" } },
      { id: "ranges", type: "fill", source: "ranges",
        paint: { "fill-color": ["case", ["get", "odd"], "#f0a030", "#f5cb4e"], "fill-opacity": 0.35, "fill-antialias": false } },
      { id: "clusters", type: "circle", ...fromTiles("clusters"),
        paint: {
          "circle-color": BLUE, "circle-opacity": 0.55,
          "circle-radius": ["interpolate", ["linear"], ["get", "places"], 1, 3, 2, 7, 20, 11, 500, 17],
        } },
      { id: "counts", type: "symbol", ...fromTiles("clusters"), filter: [">", ["get", "places"], 1],
        layout: { "text-field": ["to-string", ["get", "places"]], "text-font": ["sans-serif"], "text-size": 10 },
        paint: { "text-color": "white" } },
      { id: "places", type: "symbol", ...fromTiles("clusters"), minzoom: 7, filter: ["has", "name"],
        layout: {
          "text-field": ["get", "name"], "text-font": ["sans-serif"], "text-size": 12,
          "text-anchor": "left", "text-offset": [0.6, 0], // where a match's own label hides it
        },
        paint: { "text-color": BLUE, "text-halo-color": "white", "text-halo-width": 1.5 } },
      { id: "outline", type: "line", source: "outline", paint: { "line-color": INK, "line-width": 2 } },
      { id: "clicks", type: "circle", source: "clicks",
        paint: { "circle-radius": 3, "circle-color": "white", "circle-stroke-color": INK, "circle-stroke-width": 2 } },
      { id: "matches", type: "circle", source: "matches",
        paint: { "circle-radius": 4, "circle-color": RED, "circle-stroke-color": "white", "circle-stroke-width": 1 } },
      { id: "names", type: "symbol", source: "matches",
        layout: {
          "text-field": ["get", "name"], "text-font": ["sans-serif"], "text-size": 12, "text-padding": 8,
          "text-variable-anchor": ["left", "right"], "text-radial-offset": 0.7,
          "symbol-sort-key": ["-", ["number", ["get", "population"], 0]],
        },
        paint: { "text-color": INK, "text-halo-color": "white", "text-halo-width": 1.5 } },
    ],
  },
});
map.addControl(new maplibregl.NavigationControl({ showCompass: false }));
map.getCanvas().style.cursor = "crosshair";
map.on("error", ({ error }) => (element("map-error").textContent = `Part of the map did not load: ${error.message}`));
map.on("movestart", () => (element("map-error").textContent = ""));

const form = element("controls");
let clicks = []; // [longitude, latitude] of the centre, or of each point of the route
let pending = new AbortController();

// The request for what has been clicked, or null if that is not enough for a search.
function searchUrl() {
  const kind = form.kind.value, { valueAsNumber: size, validity, min, max } = form[kind];
  if (!validity.valid) {
    const wanted = kind === "nearest" ? `a whole number from ${min} to ${max}` : `a distance from ${min} to ${max} km`;
    throw new Error(`Enter ${wanted}.`);
  }
  if (clicks.length < (kind === "corridor" ? 2 : 1)) return null;
  const [lon, lat] = clicks[0];
  const query = {
    radius: { lon, lat, meters: size * 1000 },
    nearest: { lon, lat, count: size },
    corridor: { route: `LINESTRING(${clicks.map((click) => click.join(" "))})`, meters: size * 1000 },
  }[kind];
  return `search/${kind}?${new URLSearchParams(query)}`;
}

async function search() {
  pending.abort(); // A late answer must not replace a newer one.
  pending = new AbortController();
  map.getSource("clicks").setData({ type: "MultiPoint", coordinates: clicks });
  element("error").textContent = "";
  try {
    const url = searchUrl();
    if (!url) return show(null);
    showBusy(true);
    const response = await fetch(url, { signal: pending.signal });
    if (!response.ok) throw new Error(await response.text());
    show(await response.json());
  } catch (error) {
    if (error.name === "AbortError") return;
    show(null);
    element("error").textContent = error.message;
  }
}

// Names come from the database, so they enter the page as text and never as HTML.
function listItem({ name, distance }) {
  const item = document.createElement("li");
  for (const textContent of [name, `${(distance / 1000).toFixed(1)} km`]) {
    item.append(Object.assign(document.createElement("span"), { textContent }));
  }
  return item;
}

function showBusy(busy) {
  element("status").textContent = busy ? "Searching…" : "";
  element("result").setAttribute("aria-busy", busy);
}

function showFigure(id, count, one, many) {
  const [figure, label] = element(id).children;
  figure.textContent = count;
  label.textContent = plural(count, one, many);
}

function show(result) {
  showBusy(false);
  const { matches = [], ranges = [], outline } = result ?? {};
  map.getSource("matches").setData(collection(matches.map(({ point, ...row }) => feature(point, row))));
  map.getSource("ranges").setData(collection(ranges.map(({ geometry }, n) => feature(geometry, { odd: n % 2 === 1 }))));
  map.getSource("outline").setData(outline ?? collection([]));
  element("matches").replaceChildren(...matches.map(listItem));
  element("result").hidden = !result;
  if (!result) return;
  element("matches").scrollTop = 0;
  showFigure("count", matches.length, "match", "matches");
  // There is no index scan when the planner prefers to read the whole table.
  showFigure("entries", result.scan?.entries ?? "all", "key read", "keys read");
  showFigure("descents", result.scan?.ranges ?? "no", "index look-up", "index look-ups");
  element("time").textContent = result.milliseconds.toFixed(2);
  element("sql").textContent = result.sql;
  element("cover").textContent = `Shaded: a cover by ${ranges.length} key ${plural(ranges.length, "range", "ranges")}`;
  element("ranges").textContent = ranges.map(({ properties: { lo, hi } }) => `${lo} to ${hi}`).join("\n");
}

function clear() {
  clicks = [];
  search();
}

map.on("style.load", () => {
  map.on("click", ({ lngLat }) => {
    const click = lngLat.wrap().toArray().map((degrees) => Number(degrees.toFixed(6)));
    clicks = form.kind.value === "corridor" ? [...clicks, click] : [click];
    search();
  });
  form.addEventListener("change", ({ target }) => {
    if (target.name !== "kind") return search();
    for (const label of form.querySelectorAll("[data-for]")) label.hidden = label.dataset.for !== target.value;
    clear();
  });
  element("clear").addEventListener("click", clear);
});
