// Makes the neurons of the network figure into buttons: one tab stop, and arrow keys within it.

const ID = /^network-neuron-(\d+)-(\d+)$/;

export const drawnNeurons = (root) =>
  [...root.querySelectorAll("[id^=network-neuron-]")].flatMap((element) => {
    const [, layer, index] = ID.exec(element.id).map(Number);
    return layer > 0 ? [{ element, layer, index }] : [];
  });

/** `choose` is told the layer's index and the neuron's. */
export function wireNeurons(drawing, chosen, choose) {
  const neurons = drawnNeurons(drawing);
  const marked = neurons.find(
    ({ layer, index }) => layer === chosen.layer && index === chosen.index,
  );
  const columns = [...Map.groupBy(neurons, ({ layer }) => layer).values()];
  columns.forEach((column, x) =>
    column.forEach(({ element, layer, index }, y) => {
      element.classList.add("neuron");
      element.setAttribute("role", "button");
      element.setAttribute("aria-pressed", element === marked?.element);
      element.setAttribute("tabindex", element === (marked ?? neurons[0]).element ? 0 : -1);
      element.onclick = () => choose(layer, index);
      element.onkeydown = (event) => {
        const beside = (others) => others?.[Math.min(y, others.length - 1)];
        const moves = {
          ArrowUp: column[y - 1],
          ArrowDown: column[y + 1],
          ArrowLeft: beside(columns[x - 1]),
          ArrowRight: beside(columns[x + 1]),
          Enter: column[y],
          " ": column[y],
        };
        if (!(event.key in moves)) return;
        event.preventDefault();
        const next = moves[event.key];
        next?.element.focus();
        if (next) choose(next.layer, next.index);
      };
    }),
  );
}
