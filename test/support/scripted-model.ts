import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

export interface ToolCall {
  name: string;
  input: unknown;
}

export type Reply = { text: string } | { calls: ToolCall[] } | { status: number; message: string };

export interface ModelRequest {
  model: string;
  /** The request's body exactly as the agent sent it. */
  raw: string;
  /** The text of each user message, oldest first. */
  prompts: string[];
  /** The tool results since the last prompt, oldest first. */
  results: string[];
  tools: string[];
}

export type Script = (request: ModelRequest) => Reply | Promise<Reply>;

/** One provider's HTTP protocol. */
export interface Wire {
  /** A request of the conversation, or a fixed reply for an agent's side request (a title, say), or nothing for 404. */
  read(url: string, raw: string): ModelRequest | { aside: Reply } | undefined;
  write(response: ServerResponse, reply: Reply, raw: string, url: string): void;
  /** The tools that a call uses and the request does not offer, where that takes more than a look at `tools`. */
  unoffered?(call: ToolCall, request: ModelRequest): string[];
  /** The call by which a model gets tools that the agent names but holds back. Its result is not among `results`. */
  fetchTools?(names: string[], request: ModelRequest): ToolCall | undefined;
}

/** A model on loopback that answers from scripts, chosen by a phrase in the conversation's latest scripted prompt. */
export class ScriptedModel {
  readonly requests: ModelRequest[] = [];
  otherwise: Script = () => ({ text: "Nothing is scripted for this prompt." });
  /** What its scripts did that a real model could not. */
  readonly mistakes: string[] = [];
  /** For tests of enforcement, in which the model tries what it was not offered. */
  mayCallAnyTool = false;
  private readonly scripts = new Map<string, Script>();
  /** Replies that wait for their tools to be fetched, by the place in the conversation. */
  private readonly putOff = new Map<string, Reply>();
  private readonly server = createServer((request, response) => {
    this.serve(request, response).catch((error) => response.destroy(error));
  });

  private constructor(private readonly wire: Wire) {}

  static async start(wire: Wire) {
    const model = new ScriptedModel(wire);
    await once(model.server.listen(0, "127.0.0.1"), "listening");
    return model;
  }

  get url() {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  /** Answers a prompt that holds `phrase` with each step in turn: the next one once the last one's tools have results. */
  on(phrase: string, ...steps: (Reply | Script)[]) {
    const stepAfterResults = new Map([[0, 0]]);
    this.scripts.set(phrase, async (request) => {
      const index = Math.min(stepAfterResults.get(request.results.length) ?? steps.length, steps.length - 1);
      const step = steps[index];
      const reply = typeof step === "function" ? await step(request) : step;
      if ("calls" in reply) stepAfterResults.set(request.results.length + reply.calls.length, index + 1);
      return reply;
    });
  }

  requestsFor(phrase: string) {
    return this.requests.filter((request) => request.prompts.at(-1)?.includes(phrase));
  }

  async close() {
    this.server.closeAllConnections();
    if (this.server.listening) await once(this.server.close(), "close");
  }

  private async serve(incoming: IncomingMessage, response: ServerResponse) {
    const raw = await text(incoming);
    const request = this.wire.read(incoming.url, raw);
    if (!request) return void response.writeHead(404).end();
    if ("aside" in request) return this.wire.write(response, request.aside, raw, incoming.url);
    this.wire.write(response, await this.replyTo(request), raw, incoming.url);
  }

  private async replyTo(request: ModelRequest): Promise<Reply> {
    const place = JSON.stringify([request.prompts, request.results]);
    const putOff = this.putOff.get(place);
    this.putOff.delete(place);
    if (!putOff) this.requests.push(request);
    const reply = putOff ?? (await this.scriptFor(request)(request));
    const unofferedIn = (call: ToolCall) =>
      this.wire.unoffered?.(call, request) ?? (request.tools.includes(call.name) ? [] : [call.name]);
    const unoffered = "calls" in reply ? reply.calls.flatMap(unofferedIn) : [];
    if (unoffered.length === 0) return reply;
    const fetching = !putOff && this.wire.fetchTools?.(unoffered, request);
    if (fetching) {
      this.putOff.set(place, reply);
      return { calls: [fetching] };
    }
    if (!this.mayCallAnyTool) this.mistakes.push(`The script calls ${unoffered}, which the model was not offered.`);
    return reply;
  }

  private scriptFor(request: ModelRequest) {
    // An agent may merge an interrupted prompt with the next, so the phrase that stands last wins.
    const prompt = request.prompts.at(-1) ?? "";
    const [phrase] = [...this.scripts.keys()]
      .filter((candidate) => prompt.includes(candidate))
      .sort((a, b) => prompt.lastIndexOf(b) + b.length - (prompt.lastIndexOf(a) + a.length) || b.length - a.length);
    return this.scripts.get(phrase) ?? this.otherwise;
  }
}

/** A step that the model never finishes, until `release` is called. */
export function heldReply(reply: Reply = { text: "Released." }) {
  const { promise, resolve } = Promise.withResolvers<Reply>();
  return { step: () => promise, release: () => resolve(reply) };
}

export function sendEvents(response: ServerResponse, events: { type?: string }[]) {
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const event of events) {
    response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
  }
  response.end();
}

export function sendJson(response: ServerResponse, status: number, body: unknown) {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}
