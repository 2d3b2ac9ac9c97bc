import { once } from "node:events";
import { createInterface } from "node:readline";
import { HandbellError, messageOf } from "../platform/errors";
import { parseRecord } from "../platform/json";
import { ConnectionLost } from "../protocol/peer";
import { type RelayReply, relayRequest } from "../protocol/relay";
import { hasEnded } from "../protocol/task";
import { hubForOtherMachine, loginEnvironment } from "./hosts/visited-hub";

const WATCH_EVERY_MS = 1000;

/** The far end of a task on another machine. */
export async function serveRelay(): Promise<void> {
  const reply = (answer: Omit<RelayReply, "relay">) =>
    new Promise((resolve) => process.stdout.write(`\n${JSON.stringify({ relay: 1, ...answer })}\n`, resolve));
  const lines = createInterface(process.stdin).on("close", () => process.exit(1));
  try {
    const { method, params } = relayRequest.parse(parseRecord((await once(lines, "line"))[0]));
    const hub = await hubForOtherMachine(await loginEnvironment());
    const serve = async () => {
      if (method !== "watch") return reply({ task: await hub.request(method, params as never) });
      for (let told = "", timeoutMs = 0; ; timeoutMs = WATCH_EVERY_MS) {
        const task = await hub.request("task", { id: params.id ?? "", wait: true, timeoutMs });
        if (told !== JSON.stringify(task)) await reply({ task });
        if (hasEnded(task.state)) return undefined;
        told = JSON.stringify(task);
      }
    };
    await serve().finally(() => hub.close());
  } catch (error) {
    if (error instanceof ConnectionLost) throw error;
    await reply({ error: { kind: error instanceof HandbellError ? error.kind : "failed", message: messageOf(error) } });
  } finally {
    lines.removeAllListeners("close").close();
    process.stdin.destroy();
  }
}
