import { Duplex, PassThrough, type Readable } from "node:stream";
import { awakeSince, within } from "../../platform/awake-time";
import type { Environment } from "../../platform/environment";
import { HandbellError, messageOf } from "../../platform/errors";
import { Emitter } from "../../platform/events";
import { fieldsOf, numberOf, parseRecord, stringOf } from "../../platform/json";
import { oneLine } from "../../platform/text";
import { ConnectionLost, type Link, MAX_MESSAGE_BYTES, Peer, type Requests } from "../peer";
import type { BridgeNotices, BridgeRequests } from "./bridge-messages";
import { BRIDGE_PROTOCOL, type Greeting, PING_EVERY_MS } from "./greeting";
import { errorOnHost, Unreachable } from "./host";
import { handbellCommand, runOverSsh } from "./ssh";

const GREETING_TIMEOUT_MS = 30_000;
const PAST_ANY_END = 2 ** 50;
const MAX_LOGIN_CHARACTERS = 1_000_000;
/** A host that has sent nothing for this long after a ping is out of reach. */
const SILENCE_MS = 8000;

/** How what comes over a channel is checked. Each throws for what must not be believed. */
export interface Checks {
  result(method: string, result: unknown): unknown;
  /** Nothing for one that is of no use here. */
  notice(name: string, notice: unknown): unknown;
  errorDetails(details: unknown): unknown;
}

/** One SSH connection to a host, over which any number of channels lead to its hub and its keepers. */
export class Bridge {
  readonly closing = new Emitter();
  /** Why it has closed. */
  failure: Unreachable | undefined;
  heardAt = Date.now();
  private readonly peer: Peer<BridgeRequests, BridgeNotices>;
  private readonly channels = new Map<number, { notices: Emitter<[string, unknown]>; closer: AbortController }>();
  private lastChannel = 0;
  private unfinishedBytes = 0;

  private constructor(
    readonly host: string,
    readonly greeting: Greeting,
    private readonly connection: ReturnType<typeof runOverSsh>,
    incoming: Readable,
  ) {
    const stream = Duplex.from({ readable: incoming, writable: connection.ssh.stdin });
    this.peer = new Peer(stream);
    stream.on("data", ({ length }) => {
      this.heardAt = Date.now();
      this.unfinishedBytes += length;
      if (this.unfinishedBytes > 2 * MAX_MESSAGE_BYTES) this.close(`${host} sent more at once than Handbell takes.`);
    });
    this.peer.onNotice("notice", (message) => {
      const { channel, name, notice } = fieldsOf(message);
      this.unfinishedBytes = 0;
      this.channels.get(Number(channel))?.notices.fire([String(name), notice]);
    });
    this.peer.onNotice("closed", (message) => this.channels.get(Number(fieldsOf(message).channel))?.closer.abort());
    this.peer.onClose(() => this.close());
    void connection.ended.then(() => this.close());
    const pinging = setInterval(() => this.ping(), PING_EVERY_MS).unref();
    this.closing.on(() => clearInterval(pinging));
  }

  /** Rejects with `Unreachable`. */
  static async connect(host: string, env: Environment, signal?: AbortSignal): Promise<Bridge> {
    const connection = runOverSsh(host, env, handbellCommand("bridge"), signal);
    const incoming = new PassThrough();
    const greeting = await within(
      GREETING_TIMEOUT_MS,
      Promise.race([greetingOn(connection.ssh.stdout, incoming), connection.ended.then(({ failure }) => failure)]),
    );
    if (greeting instanceof Unreachable) throw greeting;
    if (greeting?.bridge === BRIDGE_PROTOCOL) return new Bridge(host, greeting, connection, incoming);
    connection.ssh.kill();
    if (!greeting) throw new Unreachable(`No answer from ${host} within ${GREETING_TIMEOUT_MS / 1000} seconds.`);
    if (!Number.isInteger(greeting.bridge)) throw new Unreachable(`What answers on ${host} is not Handbell.`);
    throw new Unreachable(
      `Handbell ${greeting.version} on ${host} is too new for the one here. Update Handbell on this machine.`,
    );
  }

  /** To its hub, or to a keeper. Nothing if that keeper has ended. */
  async open<R extends Requests, Notices>(checks: Checks, keeper?: string): Promise<Link<R, Notices> | undefined> {
    const channel = ++this.lastChannel;
    const [notices, closer] = [new Emitter<[string, unknown]>(), new AbortController()];
    this.channels.set(channel, { notices, closer });
    closer.signal.addEventListener("abort", () => this.channels.delete(channel));
    const isOpen = await this.ask("open", { channel, keeper }).catch((error) => {
      closer.abort();
      throw this.explained(error, checks);
    });
    if (!isOpen) return void closer.abort();
    return {
      closed: closer.signal,
      get isClosed() {
        return closer.signal.aborted;
      },
      request: async (method, params) => {
        const result = await this.ask("call", { channel, method, params }).catch((error) => {
          throw closer.signal.aborted ? new ConnectionLost(this.host) : this.explained(error, checks);
        });
        return checks.result(method, result) as never;
      },
      onNotice: (wanted, listener) =>
        void notices.on(([name, notice]) => {
          const checked = name === wanted && checks.notice(name, notice);
          if (checked) listener(checked as never);
        }),
      onClose(listener) {
        closer.signal.addEventListener("abort", () => listener());
      },
      close: () => {
        if (!closer.signal.aborted) this.ask("close", { channel }).catch(() => {});
        closer.abort();
      },
    };
  }

  /** A piece of a file there, and the size of the whole. Nothing if there is no such file. */
  private async readFile(path: string, start = 0): Promise<{ size: number; piece: Buffer } | undefined> {
    const { size, piece } = fieldsOf(await this.ask("readFile", { path, start }));
    return typeof piece === "string" ? { size: numberOf(size) ?? 0, piece: Buffer.from(piece, "base64") } : undefined;
  }

  /** Nothing if there is no such file. */
  async sizeOf(path: string): Promise<number | undefined> {
    return (await this.readFile(path, PAST_ANY_END))?.size;
  }

  async *piecesOf(path: string, from = 0, to = Number.POSITIVE_INFINITY): AsyncGenerator<Buffer> {
    for (let start = from; start < to; ) {
      const { size = 0, piece } = (await this.readFile(path, start)) ?? {};
      if (!piece?.length) return;
      yield piece;
      start += piece.length;
      if (start >= size) return;
    }
  }

  close(reason = `The connection to ${this.host} was lost.`): void {
    if (this.failure) return;
    this.failure = new Unreachable(reason);
    this.peer.close();
    // One that is stopped would take no other signal.
    this.connection.ssh.kill("SIGKILL");
    this.closing.fire();
    for (const { closer } of this.channels.values()) closer.abort();
  }

  private ask: Peer<BridgeRequests, BridgeNotices>["request"] = async (method, params) => {
    const result = await this.peer.request(method, params).catch((error) => {
      throw error instanceof ConnectionLost ? new ConnectionLost(this.host) : error;
    });
    this.unfinishedBytes = 0;
    return result;
  };

  /** A large answer may keep the ping's own waiting, so anything that comes counts. */
  private async ping(): Promise<void> {
    const answered = this.ask("ping", {}).then(
      () => true,
      () => true,
    );
    while (!(await within(SILENCE_MS, answered)))
      if (awakeSince(this.heardAt) >= SILENCE_MS) return this.close(`${this.host} has stopped answering.`);
  }

  private explained(error: unknown, checks: Checks): HandbellError {
    if (error instanceof ConnectionLost) return error;
    const { kind, details } = error instanceof HandbellError ? error : { kind: undefined, details: undefined };
    const message = /^Unknown request/.test(messageOf(error))
      ? `its background process is too old for this. Run "handbell hosts install ${this.host}" here, and then "handbell hub stop" there. Its agents go on.`
      : messageOf(error).slice(0, 10_000);
    return errorOnHost(this.host, kind, message, checks.errorDetails(details));
  }
}

/** All after the greeting goes on to `rest`. */
function greetingOn(output: Readable, rest: PassThrough): Promise<Greeting> {
  let heard = "";
  return new Promise((resolve) => {
    const listen = (chunk: Buffer) => {
      heard = (heard + chunk.toString("latin1")).slice(-MAX_LOGIN_CHARACTERS);
      const [, line, after = ""] = /(?:^|\n)(\{"bridge":[^\n]*)\n(.*)$/s.exec(heard) ?? [];
      if (!line) return;
      const { bridge, version, machine, home } = parseRecord(Buffer.from(line, "latin1")) ?? {};
      rest.write(after, "latin1");
      output.off("data", listen).pipe(rest);
      resolve({
        bridge: Number(bridge),
        version: oneLine(String(version), 40),
        machine: String(machine),
        home: stringOf(home) ?? "/",
      });
    };
    output.on("data", listen);
  });
}
