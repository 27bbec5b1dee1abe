// The service's answers. Each is tied to its question, so none can show under another's name.

import { ask } from "./api.js";
import { useEffect, useRef, useState } from "./html.js";
import { state } from "./state.js";

/** When a question replaces an unanswered one, someone is typing: wait for them to pause. */
const PAUSE_MS = 150;
const POLL_MS = 600;

/**
 * The answer to a request, or to none if it is falsy: `value`, `error` or `waiting`. While it waits,
 * `earlier` is the value of the last question, which `Answered` alone may show, and only veiled.
 *
 * With `live`, the question is asked again after each change to the store; with `poll`, for as long
 * as that function says of the value. The value stands meanwhile.
 */
export function useAnswer(request, { live = false, poll } = {}) {
  const question = request ? JSON.stringify(request) : null;
  const [last, setLast] = useState({});
  const [tries, setTries] = useState(0);
  const unanswered = useRef(false);

  useEffect(() => {
    if (!question) return;
    const { signal, abort } = abortable();
    let timer;
    const run = async () => {
      const outcome = await ask({ ...request, signal }).then(
        (value) => ({ value }),
        (error) => ({ error }),
      );
      if (signal.aborted) return;
      unanswered.current = false;
      setLast({ question, ...outcome });
      if (poll && (outcome.error || poll(outcome.value)))
        timer = setTimeout(run, outcome.error ? 5 * POLL_MS : POLL_MS);
    };
    timer = setTimeout(run, unanswered.current ? PAUSE_MS : 0);
    unanswered.current = true;
    return () => {
      clearTimeout(timer);
      abort();
    };
  }, [question, tries, live && state.changes]);

  if (!question) return {};
  if (last.question !== question) return { waiting: true, earlier: last.value };
  const retry = () => {
    setLast({});
    setTries(tries + 1);
  };
  return { value: last.value, error: last.error, retry };
}

function abortable() {
  const controller = new AbortController();
  return { signal: controller.signal, abort: () => controller.abort() };
}

/** Work that a person starts: one run at a time. Its `error` stands only while `cause` does. */
export function useWork(cause) {
  const about = JSON.stringify(cause);
  const [outcome, setOutcome] = useState({});
  const running = useRef(false);
  const run = async (work) => {
    if (running.current) return;
    running.current = true;
    setOutcome({ busy: true });
    try {
      await work();
      setOutcome({});
    } catch (error) {
      setOutcome({ error, about });
    }
    running.current = false;
  };
  return { run, busy: Boolean(outcome.busy), error: outcome.about === about && outcome.error };
}
