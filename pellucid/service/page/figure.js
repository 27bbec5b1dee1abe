// Figures come from the service as SVG, and are the ones that reports and notebooks show.

import { download, request } from "./api.js";
import { button, el, reporting } from "./dom.js";

/** Resolves to the figure's drawing and its download buttons. */
export async function fetchFigure(path, body) {
  const text = await (await request(path, body)).text();
  const drawing = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
  const alert = el("span", { className: "error", role: "alert" });
  const saves = ["svg", "png"].map((format) => {
    const save = () => reporting(alert, () => download(`${path}?format=${format}`, body));
    const saver = button(format.toUpperCase(), save, "quiet");
    saver.ariaLabel = `Download as ${format.toUpperCase()}: ${drawing.getAttribute("aria-label")}`;
    return saver;
  });
  return [drawing, el("figcaption", {}, alert, ...saves)];
}
