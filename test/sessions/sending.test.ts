import assert from "node:assert/strict";
import { Emitter } from "../../src/platform/events";
import { keyOf } from "../../src/sessions/listing";
import { DrivenTerminals } from "../../src/sessions/terminals/driven-terminals";
import { KeptTerminal } from "../../src/sessions/terminals/kept-terminal";
import { PromptDelivery } from "../../src/sessions/terminals/prompt-delivery";
import { until } from "../support/until";

const agent = {
  id: "mock",
  terminal: {
    read: ({ lines: [draft] }) => (draft === undefined ? {} : { state: "ready", draft }),
    asPlainPrompt: (text) => text,
    submitDelayMs: 0,
    reboundSubmitKeys: () => undefined,
  },
};

/** A session with an empty box, whose screen is half drawn at one look and whole again right after. */
function sessionHalfDrawnAt(blankLook: number) {
  const name = { agent, id: "session" };
  const live = { state: "ready", owner: { keeper: "keeper" }, finishedAt: Infinity };
  const submitted = [];
  let [looks, box] = [0, ""];
  const screen = (lines) => ({ lines, keystrokes: 0, bracketedPaste: true });
  const notices = {};
  const answers = {
    screen: () => screen(++looks === blankLook ? [] : [box]),
    type: ({ data }) => {
      if (data === "\r") submitted.push(box);
      box = data === "\r" ? "" : box + data;
      return true;
    },
  };
  const keeper = {
    onNotice: (notice, listener) => Object.assign(notices, { [notice]: listener }),
    onClose: () => {},
    request: async (method, params) => {
      setImmediate(() => notices.screen(screen([box])));
      return answers[method]?.(params);
    },
  };
  const terminal = new KeptTerminal(undefined, agent, { keeper: "keeper", sessionId: name.id }, keeper);
  const terminals = { all: [terminal], changes: terminal.changes, endings: new Emitter() };
  const tracker = { changes: new Emitter(), terminals, live: new Map([[keyOf(name), live]]) };
  const delivery = new PromptDelivery(tracker, new DrivenTerminals(tracker, undefined), undefined, {
    noteTyping: () => {},
  });
  return { send: (text) => delivery.send(name, text), submitted, terminal };
}

describe("sending to an agent that is redrawing", () => {
  for (const look of [1, 2, 3]) {
    it(`submits the message once if the screen is half drawn at look ${look}`, async () => {
      const { send, submitted, terminal } = sessionHalfDrawnAt(look);

      await send("Hello");

      await until("the message", () => submitted.length > 0);
      assert.deepEqual([submitted, terminal.waiting], [["\x1b[200~Hello\x1b[201~"], []]);
    });
  }
});
