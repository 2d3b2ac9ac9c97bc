import { existsSync, lstatSync } from "node:fs";
import type { Server } from "node:net";
import { join, resolve } from "node:path";
import { expandHome, ownEnvironment } from "./environment";
import { HandbellError } from "./errors";
import { makePrivateFolder, realPath } from "./files";
import { requirePlainPath } from "./windows/batch";
import { listenOnNewPipe, pipeNamedIn } from "./windows/pipes";

/** macOS allows 104 bytes for a socket's path; the rest is room for the socket's own name. */
const MAX_SOCKET_FOLDER_BYTES = 76;

const SOCKET_CHECK_MS = 1000;
/** A server that is well has made its deleted socket again within this time. */
export const SOCKET_RETURNS_MS = 3 * SOCKET_CHECK_MS;

/** Where Handbell keeps everything of its own. One hub serves one state folder. */
export class StateFolder {
  readonly path: string;

  constructor(path: string) {
    this.path = realPath(path);
  }

  static of(env = ownEnvironment()): StateFolder {
    const chosen = env.HANDBELL_HOME || "~/.handbell";
    return new StateFolder(chosen.startsWith("~") ? expandHome(chosen, env) : resolve(chosen));
  }

  file(...parts: string[]): string {
    return join(this.path, ...parts);
  }

  /** Starts the server that `socket(name)` leads to. */
  async listen(name: string, listenAt: (address: string) => Promise<Server>): Promise<Server> {
    if (process.platform !== "win32") return this.keepReachable(await listenAt(this.socket(name)), name);
    requirePlainPath(this.path);
    return listenOnNewPipe(this.file("run", `${name}.json`), listenAt);
  }

  /** The address of this user's server, which on Windows changes with each start. Makes the folder that holds it. */
  socket(name: string): string {
    if (process.platform === "win32") return pipeNamedIn(this.file("run", `${name}.json`));
    const inside = this.file("run");
    // Not the temporary folder of the environment: every client must arrive at the same path.
    const folder =
      Buffer.byteLength(inside) <= MAX_SOCKET_FOLDER_BYTES ? inside : `/tmp/handbell-${digestOf(this.path)}`;
    makePrivateFolder(folder);
    const stats = lstatSync(folder);
    if (!stats.isDirectory() || stats.uid !== process.getuid?.() || (stats.mode & 0o077) !== 0) {
      throw new HandbellError("failed", `${folder} must be a folder that only you can open. Remove it and try again.`);
    }
    return join(folder, `${name}.sock`);
  }

  /** Programs that clean the temporary folder delete sockets too, so the server makes its own again. */
  private keepReachable(server: Server, name: string): Server {
    const address = String(server.address());
    const timer = setInterval(() => {
      if (!server.listening) return clearInterval(timer);
      if (existsSync(address) || !existsSync(this.path)) return;
      const again = this.socket(name);
      // The connections that it has stay open.
      server.close().listen(again);
    }, SOCKET_CHECK_MS).unref();
    return server;
  }
}

/** The module is loaded only here, since every hook passes through this file. */
function digestOf(path: string): string {
  return process.getBuiltinModule("node:crypto").createHash("sha256").update(path).digest("hex").slice(0, 16);
}
