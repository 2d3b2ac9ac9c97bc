import { once } from "node:events";
import { rmSync } from "node:fs";
import { connect, createServer, type Server } from "node:net";
import type { Duplex } from "node:stream";
import {
  createMessageConnection,
  ErrorCodes,
  type MessageConnection,
  ResponseError,
  StreamMessageReader,
  StreamMessageWriter,
} from "vscode-jsonrpc/node";
import type { z } from "zod";
import { type ErrorKind, HandbellError, hasCode, messageOf } from "../platform/errors";
import { Emitter } from "../platform/events";
import { fieldsOf } from "../platform/json";
import type { Log } from "../platform/log";

/** The most that a server takes in one message. */
export const MAX_MESSAGE_BYTES = 32 * 1024 * 1024;
const ENVELOPE_BYTES = 1024;
const HANDBELL_ERROR = 1;

export interface Request<Params extends z.ZodType = z.ZodType, Result = unknown> {
  params: Params;
  /** Never set: it only carries the type. */
  result?: () => Result;
}
export type Requests = Record<string, Request>;
export type ParamsOf<R extends Request> = z.input<R["params"]>;
export type ResultOf<R extends Request> = R extends Request<z.ZodType, infer Result> ? Result : never;
export type Handlers<R extends Requests> = {
  [Method in keyof R]: (params: z.output<R[Method]["params"]>) => ResultOf<R[Method]> | Promise<ResultOf<R[Method]>>;
};

/** Declares a request: `returning<Result>().takes(schema)`. */
export function returning<Result = void>() {
  return { takes: <Params extends z.ZodType>(params: Params): Request<Params, Result> => ({ params }) };
}

/** The other end went away before it answered. */
export class ConnectionLost extends HandbellError {
  constructor(other = "Handbell's background process") {
    super("failed", `The connection to ${other} was lost. Try again.`);
  }
}

/** A client's end of a connection: a `Peer`, or a channel to another machine. */
export interface Link<R extends Requests, Notices>
  extends Pick<Peer<R, Notices>, "request" | "onNotice" | "close" | "closed" | "isClosed"> {
  onClose(listener: () => void): unknown;
}

/**
 * One end of a JSON-RPC connection on a local socket. Clients send requests; servers answer, and send notices.
 * Messages not yet handled are dropped when the socket closes, so a server with last words lets its client hang up.
 */
export class Peer<R extends Requests, Notices> {
  private readonly closing = new Emitter();
  readonly onClose = this.closing.on;
  private readonly closer = new AbortController();
  readonly closed = this.closer.signal;
  private readonly rpc: MessageConnection;
  private unansweredBytes = 0;

  constructor(private readonly socket: Duplex) {
    // The close that follows tells of it.
    socket.on("error", () => {});
    const reader = new StreamMessageReader(socket);
    reader.partialMessageTimeout = 0;
    reader.onError(() => socket.destroy());
    this.rpc = createMessageConnection(reader, new StreamMessageWriter(socket));
    socket.on("close", () => {
      this.rpc.dispose();
      this.closer.abort();
      this.closing.fire();
    });
    this.rpc.listen();
  }

  /** Nothing if nobody listens there. */
  static async connect<R extends Requests, Notices>(address: string): Promise<Peer<R, Notices> | undefined> {
    const socket = connect(address);
    try {
      await once(socket, "connect");
      return new Peer(socket);
    } catch (error) {
      if (hasCode(error, "ENOENT", "ECONNREFUSED", "ECONNRESET", "EAGAIN")) return undefined;
      throw error;
    }
  }

  /** The caller must be the only one entitled to the address, since a socket file left there is removed. */
  static async listen<R extends Requests, Notices>(
    address: string,
    onPeer: (peer: Peer<R, Notices>) => void,
  ): Promise<Server> {
    if (process.platform !== "win32") rmSync(address, { force: true });
    const server = createServer((socket) => onPeer(new Peer(socket)));
    await once(server.listen(address), "listening");
    return server;
  }

  get isClosed(): boolean {
    return this.socket.destroyed;
  }

  /** Bytes that the other end has yet to read. */
  get backlog(): number {
    return this.socket.writableLength;
  }

  async request<Method extends keyof R & string>(
    method: Method,
    params: ParamsOf<R[Method]>,
  ): Promise<ResultOf<R[Method]>> {
    requireSendable(params);
    try {
      return (await this.rpc.sendRequest<ResultOf<R[Method]>>(method, params)) ?? (undefined as ResultOf<R[Method]>);
    } catch (error) {
      if (error instanceof ResponseError && error.code === HANDBELL_ERROR) {
        const { kind, details } = error.data as { kind: ErrorKind; details: unknown };
        throw new HandbellError(kind, error.message, details);
      }
      throw this.isClosed ? new ConnectionLost() : error;
    }
  }

  serve(requests: R, handlers: Handlers<R>, log: Log): void {
    this.socket.on("data", (chunk) => {
      this.unansweredBytes += chunk.length;
      if (this.unansweredBytes > MAX_MESSAGE_BYTES) this.socket.destroy();
    });
    this.rpc.onRequest(async (method, params) => {
      this.unansweredBytes = 0;
      const request = Object.hasOwn(requests, method) ? requests[method] : undefined;
      if (!request) throw new ResponseError(ErrorCodes.MethodNotFound, `Unknown request "${method}".`);
      try {
        const parsed = request.params.safeParse(params ?? {});
        if (!parsed.success) throw new HandbellError("usage", describeIssues(parsed.error));
        return await handlers[method]?.(parsed.data as never);
      } catch (error) {
        if (!(error instanceof HandbellError)) log(`${method} failed`, error);
        const { kind, details } = error instanceof HandbellError ? error : { kind: "failed", details: undefined };
        throw new ResponseError(HANDBELL_ERROR, withAdvice(error), { kind, details });
      }
    });
  }

  /** Resolves once it is written, or the other end has gone. */
  async notify<Name extends keyof Notices & string>(name: Name, notice: Notices[Name] & object): Promise<void> {
    if (!this.isClosed) await this.rpc.sendNotification(name, notice).catch(() => {});
  }

  onNotice<Name extends keyof Notices & string>(name: Name, listener: (notice: Notices[Name]) => void): void {
    if (!this.isClosed) this.rpc.onNotification(name, listener);
  }

  onAnyNotice(listener: (name: string, notice: unknown) => void): void {
    if (!this.isClosed) this.rpc.onNotification(listener);
  }

  close(): void {
    this.socket.destroy();
  }
}

/** The system and SQLite each say it in their own way, and neither says where. */
function withAdvice(error: unknown): string {
  const message = messageOf(error);
  const isFull = /^(ENOSPC|EDQUOT)\b|^database or disk is full$/.test(message);
  return isFull
    ? `${message}. Make room on the disk that holds Handbell's state folder or the project, then try again.`
    : message;
}

/** The server would hang up on a larger message without a word. */
function requireSendable(params: unknown): void {
  if (Buffer.byteLength(JSON.stringify(params) ?? "") <= MAX_MESSAGE_BYTES - ENVELOPE_BYTES) return;
  throw new HandbellError(
    "usage",
    `${largestFieldOf(params)}: is larger than the 32 MB that Handbell takes at once; put it in a file and name the file`,
  );
}

function largestFieldOf(value: unknown): string | undefined {
  const sizeOf = (field: unknown) => JSON.stringify(field)?.length ?? 0;
  const [name, field] = Object.entries(fieldsOf(value)).sort(([, a], [, b]) => sizeOf(b) - sizeOf(a))[0] ?? [];
  return name && (largestFieldOf(field) ?? name);
}

export function describeIssues(error: z.ZodError): string {
  return error.issues.map(({ path, message }) => (path.length ? `${path.join(".")}: ${message}` : message)).join("; ");
}
