// What the commands have in common that another machine runs here.
import { spawn } from "node:child_process";
import { finished } from "node:stream/promises";
import { within } from "../../platform/awake-time";
import { type Environment, ownEnvironment, withoutVariables } from "../../platform/environment";
import { HandbellError } from "../../platform/errors";
import { connectToHub, greetHub, type HubClient } from "../../protocol/client";
import { clientOptions } from "../client-options";

const LOGIN_TIMEOUT_MS = 15_000;
/** What a login script has left running may hold the pipe for ever. */
const LAST_WORDS_MS = 200;

/** A hub that is out of date is used as it is, since no machine stops another's. */
export async function hubForOtherMachine(env: Environment): Promise<HubClient> {
  const options = { ...clientOptions(), env };
  return ((await greetHub(options)) ?? (await connectToHub(options))).hub;
}

/** A command over SSH gets no login shell, and so lacks the PATH and the keys with which the user runs agents here. */
export async function loginEnvironment(): Promise<Environment> {
  const own = withoutVariables(ownEnvironment(), /^ELECTRON_/);
  const shell = spawn(own.SHELL || "/bin/sh", ["-lc", 'printf "\\0"; env -0'], {
    env: own,
    stdio: ["ignore", "pipe", "ignore"],
  });
  let stdout = "";
  shell.stdout.setEncoding("utf8").on("data", (text) => {
    stdout += text;
  });
  const ending = new Promise((resolve) => shell.on("exit", () => resolve(true)).on("error", resolve));
  const hasEnded = await within(LOGIN_TIMEOUT_MS, ending);
  await within(LAST_WORDS_MS, Promise.allSettled([finished(shell.stdout)]));
  shell.stdout.destroy();
  shell.kill("SIGKILL");
  if (!hasEnded)
    throw new HandbellError(
      "failed",
      `Your login shell there takes more than ${LOGIN_TIMEOUT_MS / 1000} seconds to start, and agents need its environment. Look at its profile.`,
    );
  const pairs = stdout
    .split("\0")
    .slice(1)
    .flatMap((entry) =>
      entry.includes("=") ? [[entry.slice(0, entry.indexOf("=")), entry.slice(entry.indexOf("=") + 1)]] : [],
    );
  return { ...own, ...Object.fromEntries(pairs) };
}
