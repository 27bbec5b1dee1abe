// What the neurons are made of: FCP's compositions, of the output and of any neuron that is chosen.

import { useAnswer } from "../core/answers.js";
import { entryOf } from "../core/api.js";
import { html, useState } from "../core/html.js";
import { alike, number } from "../core/numbers.js";
import { go, state } from "../core/state.js";
import { targetsOf } from "../forms/offers.js";
import { Bars, useLargest } from "../parts/bars.js";
import { Alert, Answered, Select, TextBox } from "../parts/basics.js";
import { Downloads, Figure } from "../parts/figure.js";
import { drawnNeurons, wireNeurons } from "./network.js";
import { subjectOf } from "./question.js";
import { Waterfall } from "./why.js";

const share = alike([1]);

/** An FCP request that lists every feature, and gives the scores. */
export const everyFeature = (model, body, more) =>
  body && { path: "explain/fcp", body: { ...body, top: model.groups.length, ...more } };

function Composition({ parts, marks = {}, children }) {
  const { shown, toggle } = useLargest(parts);
  const reach = Math.max(...parts.map(({ amount }) => Math.abs(amount)));
  if (!reach) return html`<p>No feature reaches this neuron in this row.</p>`;
  const lines = shown.map(({ amount, ...part }) => ({
    ...part,
    mark: entryOf(marks, part.name),
    from: 0,
    to: amount,
    text: share(amount, true),
  }));
  return html`<${Bars}
      lines=${lines}
      range=${[-reach, reach]}
      axis=${0}
      measure="Shares of the neuron"
    />
    <div class="toolbar foot">${toggle}<span class="grow"></span>${children}</div>`;
}

export function MadeOf({ model, body, answer }) {
  const draw = ({ explanations: [one] }) => {
    const name = new Map(targetsOf(model, subjectOf(model).head)).get(one.target);
    const parts = one.top_features.map(({ composition, ...part }) => ({
      ...part,
      amount: composition,
    }));
    return html`<p class="muted">
        The output neuron of “${name}”, as shares of the features. Blue: more of a number, or this
        level of a category, excites it. Orange: inhibits it. These are not the reasons.
      </p>
      <${Composition} parts=${parts} marks=${one.marks}>
        <${Downloads}
          request=${{ path: "explain/fcp/figures/outputs", body }}
          title="What the neurons are made of"
        />
      <//>`;
  };
  return html`<section class="card" id="made-of" aria-labelledby="made-heading">
    <div class="toolbar"><h2 id="made-heading">What the neurons are made of</h2></div>
    <${Answered} answer=${answer}>${draw}<//>
  </section>`;
}

/** The address holds "LAYER.INDEX", the index as it was typed. */
function neuronIn(model, text = "1.0") {
  const [, place, typedIndex] = /^(\d*)\.?(.*)$/s.exec(text);
  const layer = Math.min(Math.max(Number(place), 1), model.layers.length - 1);
  const { name, width } = model.layers[layer];
  const exists = /^\d+$/.test(typedIndex) && Number(typedIndex) < width;
  return { layer, name, width, typedIndex, exists, index: Number(typedIndex) };
}

function NeuronCard({
  model,
  question,
  neuron: { layer, name, width, typedIndex, exists, index },
  onPick,
}) {
  const [why, setWhy] = useState(false);
  const isOutput = layer === model.layers.length - 1;
  const title = isOutput ? `“${model.output_names[index]}”` : `${name}[${index}]`;
  const mayAskWhy = question.shapley && !isOutput;
  const asksWhy = why && mayAskWhy;
  const made = useAnswer(
    !asksWhy && everyFeature(model, question.fcp, { layers: [name], by: undefined }),
  );
  const caused = useAnswer(
    asksWhy &&
      exists && {
        path: "explain/shapley",
        body: { ...question.shapley, target: title, scale: undefined, by: undefined },
      },
  );

  const drawMade = ({ explanations: [one] }) => {
    const { compositions, activations } = isOutput
      ? { ...one, activations: one.scores }
      : one.layers[0];
    const [names, values] = [
      groupNames(model, question.fcp),
      new Map(one.top_features.map((each) => [each.name, each.value])),
    ];
    const parts = model.groups.map(({ features }, group) => ({
      name: names[group],
      value: values.get(names[group]),
      amount: features.reduce((sum, feature) => sum + compositions[index][feature], 0),
    }));
    const request = {
      path: "explain/fcp/figures/neuron",
      body: { ...question.fcp, by: undefined, neuron: { layer: name, index } },
    };
    return html`<h3>
        Neuron ${title} <span class="muted">is at ${number(activations[index])}</span>
      </h3>
      <${Composition} parts=${parts} marks=${one.marks}
        ><${Downloads} request=${request} title=${`Neuron ${title}`}
      /><//>`;
  };
  const drawCaused = (reply) =>
    html`<h3>Why neuron ${title} is at ${number(reply.explanations[0].score)}</h3>
      <${Waterfall} reply=${reply} />`;
  const layers = model.layers.map((each, place) => [place, each.name]).slice(1);
  return html`<div class="card stack" id="neuron">
    <div class="toolbar">
      <${Select}
        aria-label="Layer"
        choices=${layers}
        value=${layer}
        onChange=${(place) => onPick(`${place}.0`)}
      />
      <label
        >Neuron
        <${TextBox}
          id="neuron-index"
          inputmode="numeric"
          value=${typedIndex}
          onChange=${(text) => onPick(`${layer}.${text}`)}
      /></label>
      ${mayAskWhy && html`<label class="inline"><input type="checkbox" checked=${why} onChange=${() => setWhy(!why)} />Show why</label>`}
    </div>
    ${
      exists
        ? html`<${Answered} answer=${asksWhy ? caused : made}
            >${asksWhy ? drawCaused : drawMade}<//
          >`
        : html`<${Alert} error=${`The neurons of ${name} are numbered 0 to ${width - 1}.`} />`
    }
  </div>`;
}

/** Under the header's names, where the model has none. */
function groupNames({ groups, columns }, { origin }) {
  const renamed = new Map(origin?.header?.map((name, index) => [columns[index].name, name]));
  return groups.map(({ name }) => renamed.get(name) ?? name);
}

/** For an input of steps by variables: its Shapley values, or without reference rows its FCP. */
function Grid({ question: { fcp, shapley } }) {
  const request = shapley
    ? { path: "explain/shapley/figures/contributions", body: shapley }
    : fcp && { path: "explain/fcp/figures/grid", body: fcp };
  return html`<div class="card" id="grid">
    <${Figure} request=${request} title="The grid of inputs" />
  </div>`;
}

export function Inside({ model, question }) {
  const neuron = neuronIn(model, state.address.neuron);
  // A wide layer is drawn in part. A neuron that is picked by its number is pinned into the figure.
  const pin = state.address.pin && neuronIn(model, state.address.pin);
  const body = question.fcp && {
    ...question.fcp,
    neuron: pin?.exists ? { layer: pin.name, index: pin.index } : undefined,
  };
  const onPick = (text) => {
    const { layer, index, exists } = neuronIn(model, text);
    const isDrawn = drawnNeurons(document).some(
      (each) => each.layer === layer && each.index === index,
    );
    go({ neuron: text, ...(exists && !isDrawn && { pin: text }) });
  };
  const adorn = (drawing) =>
    wireNeurons(drawing, neuron, (layer, index) => go({ neuron: `${layer}.${index}` }));
  return html`<div class="inside">
    <div class="card" id="network">
      <${Figure}
        request=${body && { path: "explain/fcp/figures/network", body }}
        title="What each neuron is made of"
        adorn=${adorn}
      />
      <small>Click a neuron, or move among them with the arrow keys.</small>
    </div>
    <${NeuronCard} model=${model} question=${question} neuron=${neuron} onPick=${onPick} />
    ${model.grid && html`<${Grid} question=${question} />`}
  </div>`;
}
