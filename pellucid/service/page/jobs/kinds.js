// The kinds of job, as the OpenAPI document has them: each route that answers 202.

import { resolve } from "../forms/shapes.js";

/** Offered first. The document lists them by the alphabet. */
const LEADING = ["validation", "fairness", "importance", "batch"];
const rank = ({ name }) => (LEADING.includes(name) ? LEADING.indexOf(name) : LEADING.length);

export const kindsOf = (api) =>
  Object.entries(api.paths)
    .filter(([, { post }]) => post?.responses[202] && post.requestBody)
    .map(([path, { post }]) => ({
      path: path.slice(1),
      name: path.split("/").at(-1),
      title: post.summary,
      question: (post.description ?? "").split(/\n\s*\n|<br/)[0],
      schema: resolve(api, post.requestBody.content["application/json"].schema),
    }))
    .sort((a, b) => rank(a) - rank(b));
