import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { delimiter, join } from "node:path";
import { shellQuote } from "../../src/platform/text";
import type { World } from "./world";

/** The system's sshd on loopback, whose logins land in the world `far`, and which the world `near` knows by this name. */
export async function linkBySsh(near: World, far: World, { name = "far", delayMs = 0 } = {}) {
  const file = (own: string) => join(near.root, "ssh", own);
  const config = join(near.home, ".ssh/config");
  if (!existsSync(file("bin"))) {
    mkdirSync(file("bin"), { recursive: true });
    for (const key of ["host", "user"])
      await near.run("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", file(key)]);
    // OpenSSH finds its config by the account and not by HOME, so it would read this machine's own.
    chmodSync(near.write(file("bin/ssh"), `#!/bin/sh\nexec /usr/bin/ssh -F ${shellQuote(config)} "$@"\n`), 0o755);
    near.env.PATH = [file("bin"), near.env.PATH].join(delimiter);
    near.write(join(near.home, ".profile"), `export PATH=${shellQuote(near.env.PATH)}\n`);
    near.write(file("known_hosts"), `scripted ${near.read(file("host.pub"))}`);
  }

  const variables = Object.entries(far.env).map(([variable, value]) => `"${variable}=${value}"`);
  const server = [
    ...[`HostKey ${file("host")}`, `AuthorizedKeysFile ${file("user.pub")}`],
    ...[
      `SetEnv ${variables.join(" ")}`,
      "PidFile none",
      "StrictModes no",
      "PermitUserRC no",
      "PasswordAuthentication no",
      "UsePAM no",
    ],
  ];
  near.write(file(`${name}.sshd_config`), server.join("\n"));
  if (process.getuid() === 0) mkdirSync("/run/sshd", { recursive: true, mode: 0o755 });
  // One sshd for each connection, as under inetd: a free port that was handed to it could be taken before it listens.
  const listener = createServer({ pauseOnConnect: true, noDelay: true }, (socket) => {
    const stdio = [socket, socket, "ignore"];
    const sshd = spawn("/usr/sbin/sshd", ["-i", "-e", "-f", file(`${name}.sshd_config`)], { env: {}, stdio });
    socket.destroy();
    near.onDispose(() => sshd.kill());
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  near.onDispose(() => void listener.close());

  const network = await networkTo(listener.address().port, delayMs);
  near.onDispose(network.close);
  /** Lines of the user's own come first, and so win. */
  const addName = (alias: string, ...own: string[]) => {
    const lines = [...own, "HostName 127.0.0.1", `Port ${network.port}`, "HostKeyAlias scripted", "IdentitiesOnly yes"];
    const keys = [
      `IdentityFile ${file("user")}`,
      `UserKnownHostsFile ${file("known_hosts")}`,
      "GlobalKnownHostsFile none",
    ];
    const wanted = keys.filter((line) => !own.some((other) => other.split(" ")[0] === line.split(" ")[0]));
    near.write(config, `${near.read(config) ?? ""}Host ${alias}\n${[...lines, ...wanted].join("\n")}\n`);
  };
  addName(name);
  return Object.assign(network, { addName });
}

/** What lies between the two machines. `delayMs` is added to each round trip. */
async function networkTo(port: number, delayMs: number) {
  const sockets = new Set<Socket>();
  let state: "up" | "down" | "stalled" = "up";
  const server = createServer({ noDelay: true }, (client) => {
    if (state === "down") return void client.destroy();
    network.connections++;
    const host = connect({ port, host: "127.0.0.1", noDelay: true });
    for (const [from, to] of [
      [client, host],
      [host, client],
    ]) {
      const later = (action: () => unknown) => (delayMs > 0 ? setTimeout(action, delayMs / 2) : action());
      sockets.add(from);
      from.on("error", () => {});
      from.on("close", () => sockets.delete(from) && state !== "stalled" && later(() => to.end()));
      from.on("data", (chunk) => {
        if (from === host) network.bytesFromHost += chunk.length;
        if (state === "up") later(() => to.write(chunk));
      });
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cut = () => {
    for (const socket of sockets) socket.destroy();
  };
  const network = {
    port: server.address().port,
    connections: 0,
    bytesFromHost: 0,
    /** Ends every connection, and refuses new ones. */
    drop() {
      state = "down";
      cut();
    },
    /** As when a laptop sleeps: nothing gets through, and neither end is told. */
    stall() {
      state = "stalled";
    },
    start() {
      state = "up";
    },
    close() {
      cut();
      server.close();
    },
  };
  return network;
}
