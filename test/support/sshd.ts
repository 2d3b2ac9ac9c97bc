import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdirSync } from "node:fs";
import { createServer } from "node:net";
import { delimiter, join } from "node:path";
import { shellQuote } from "../../src/platform/text";
import { until } from "./until";
import type { World } from "./world";

/** The system's sshd on loopback, whose logins land in the world `far`, and which the world `near` knows as the host "far". */
export async function linkBySsh(near: World, far: World) {
  const file = (name: string) => join(near.root, "ssh", name);
  mkdirSync(file("bin"), { recursive: true });
  for (const key of ["host", "user"]) await near.run("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", file(key)]);
  const probe = createServer();
  await once(probe.listen(0, "127.0.0.1"), "listening");
  const { port } = probe.address();
  probe.close();

  const variables = Object.entries(far.env).map(([name, value]) => `"${name}=${value}"`);
  const server = [
    `ListenAddress 127.0.0.1:${port}`,
    `HostKey ${file("host")}`,
    `AuthorizedKeysFile ${file("user.pub")}`,
    `SetEnv ${variables.join(" ")}`,
  ];
  near.write(
    file("sshd_config"),
    [...server, "PidFile none", "StrictModes no", "PermitUserRC no", "PasswordAuthentication no", "UsePAM no"].join(
      "\n",
    ),
  );
  near.write(file("known_hosts"), `[127.0.0.1]:${port} ${near.read(file("host.pub"))}`);
  near.write(
    file("config"),
    `Host far\nHostName 127.0.0.1\nPort ${port}\nIdentityFile ${file("user")}\nUserKnownHostsFile ${file("known_hosts")}\n`,
  );
  // OpenSSH finds its config by the account and not by HOME, so it would read this machine's own.
  chmodSync(near.write(file("bin/ssh"), `#!/bin/sh\nexec /usr/bin/ssh -F ${shellQuote(file("config"))} "$@"\n`), 0o755);
  near.env.PATH = [file("bin"), near.env.PATH].join(delimiter);
  if (process.getuid() === 0) mkdirSync("/run/sshd", { recursive: true, mode: 0o755 });

  let sshd;
  const start = async () => {
    let said = "";
    sshd = spawn("/usr/sbin/sshd", ["-D", "-e", "-f", file("sshd_config")], {
      env: {},
      stdio: ["ignore", "ignore", "pipe"],
    });
    sshd.stderr.on("data", (chunk) => {
      said += chunk;
    });
    await until(
      "sshd to listen",
      () => said.includes("Server listening"),
      () => said,
    );
  };
  const drop = async () => {
    if (sshd.kill()) await once(sshd, "exit");
    for (const { pid } of await near.processes(/^\/usr\/bin\/ssh /)) process.kill(pid, "SIGKILL");
  };
  near.onDispose(() => sshd.kill());
  await start();
  return { start, drop };
}
