// Figures that the service draws: the same ones that reports and notebooks show.

import { useAnswer } from "../core/answers.js";
import { download } from "../core/api.js";
import { html, useEffect, useMemo, useRef } from "../core/html.js";
import { Action, Answered } from "./basics.js";

/** Pixels to a point, below which a figure scrolls rather than shrinks. */
const LEAST_SCALE = 1.1;

export const Downloads = ({ request, title }) =>
  html`<div class="downloads">
    ${["SVG", "PNG"].map((format) => {
      const work = () =>
        download({ ...request, path: `${request.path}?format=${format.toLowerCase()}` });
      const label = `Download as ${format}: ${title}`;
      return html`<${Action} class="quiet" aria-label=${label} work=${work} cause=${request}
        >${format}<//
      >`;
    })}
  </div>`;

/** `adorn` is given the drawing whenever it is shown. */
function Drawing({ text, adorn }) {
  const frame = useRef();
  const svg = useMemo(
    () => new DOMParser().parseFromString(text, "image/svg+xml").documentElement,
    [text],
  );
  useEffect(() => {
    frame.current.replaceChildren(svg);
    svg.style.minWidth = `${svg.viewBox.baseVal.width * LEAST_SCALE}px`;
  }, [svg]);
  useEffect(() => void adorn?.(svg));
  return html`<div class="drawing" ref=${frame}></div>`;
}

export const Figure = ({ request, title, adorn }) =>
  html`<figure>
    <${Answered} answer=${useAnswer(request)}>
      ${(text) =>
        html`<${Drawing} text=${text} adorn=${adorn} />
          <${Downloads} request=${request} title=${title} />`}
    <//>
  </figure>`;
