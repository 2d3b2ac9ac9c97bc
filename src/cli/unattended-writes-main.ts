// Loaded by a hook that has no answer from the hub about a write.
import { parse } from "node:path";
import { agentNamed } from "../agents";
import type { Write } from "../agents/context-hooks";
import { unreviewed } from "../context/hold-reasons";
import { pausedSessionsIn } from "../context/ledger";
import { hasRule, planWrites } from "../context/planned-writes";
import { Rulebook, rootOf } from "../context/rules/rulebook";
import { isUninstalled } from "../platform/installation/removal";
import { parseRecord } from "../platform/json";
import { StateFolder } from "../platform/state-folder";
import { inspectConfig } from "../protocol/config";
import { sessionKey } from "../protocol/session";

/** Refuses what the hub would have shown to the user, and nothing else. */
export function answerUnattended(stateFolder: string, agent: string, payload: string): string {
  const state = new StateFolder(stateFolder);
  const { mode, formats } = inspectConfig(state).config.context;
  if (mode !== "review" || isUninstalled(state)) return "";
  const { hooks } = agentNamed(agent);
  try {
    const { writes = [], sessionId: id = "", cwd = "." } = hooks.read(parseRecord(payload) ?? {}) ?? {};
    if (pausedSessionsIn(state).has(sessionKey({ agent, id }))) return "";
    const rulebook = new Rulebook(() => formats);
    // Nothing counts the tries, so the model is told to stop at the first.
    return haveRules(writes, rulebook, cwd) ? hooks.hold(unreviewed("not-running", 2)) : "";
  } catch {
    return hooks.hold(unreviewed("unchecked", 2));
  }
}

/** Only the hub knows the folder that a session began in, and the workspace around it. So an `AGENTS.yaml` above counts too. */
function haveRules(writes: Write[], rulebook: Rulebook, cwd: string): boolean {
  const contextFrom = (root: string) => planWrites(writes, rulebook, root).flatMap(({ context }) => context);
  const above = contextFrom(parse(rootOf(cwd)).root).filter(({ format }) => format === "agentsYaml");
  return hasRule([...contextFrom(rootOf(cwd)), ...above]);
}
