import { existsSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { applyEdits, findNodeAtLocation, modify, parse, parseTree } from "jsonc-parser";
import * as z from "zod";
import { HandbellError, unlessItFails } from "../platform/errors";
import { readText, writeIfChanged } from "../platform/files";
import { fieldsOf, isFields, stringOf } from "../platform/json";
import type { StateFolder } from "../platform/state-folder";
import { isNearly } from "../platform/text";
import { plainCauseOf, readTypedText, whyUnchangeable } from "../platform/typed-files";
import { noteReviewMode, UNREVIEWED_CONFIG } from "../platform/unanswered-hooks";
import { type ConfigText, readConfigText, type TypedSetting } from "./config-text";
import { plainIssueOf } from "./config-wording";
import { describeFinding, type Problem } from "./context";
import { contextSettings } from "./context-settings";
import { MAX_MINUTES } from "./task";

const agentSettings = z.object({
  path: z.string().default(""),
  args: z.array(z.string()).default([]),
  configFolders: z.array(z.string()).default([]),
});

/** What an agent needs a person's leave for: subagents that can write, other folders, other machines, and driving other sessions. */
const grant = z.enum(["write", "folder", "host", "message"]);
export type Grant = z.output<typeof grant>;

const rate = z.number().min(0);
/** In dollars for a million tokens. */
const modelPrice = z.strictObject({
  input: rate,
  output: rate,
  cacheRead: rate.optional(),
  cacheWrite: rate.optional(),
  cacheWriteHour: rate.optional(),
});

const configSchema = z.object({
  agents: z.record(z.string(), agentSettings).default({}),
  tasks: z
    .object({
      defaultAgent: z.string().default(""),
      maxRunning: z.int().min(1).max(64).default(4),
      timeLimitMinutes: z.number().min(0).max(MAX_MINUTES).default(0),
      keepDays: z.number().min(0).default(30),
    })
    .prefault({}),
  context: contextSettings,
  checkpoints: z
    .object({ enabled: z.boolean().default(true), keepDays: z.number().min(1).max(365).default(14) })
    .prefault({}),
  checks: z.object({ rounds: z.int().min(0).max(5).default(3) }).prefault({}),
  delegation: z
    .object({
      grants: z.record(z.string(), z.array(grant)).default({}),
      hosts: z.array(z.string()).default([]),
      waitSeconds: z.number().min(0).max(86_400).default(0),
    })
    .prefault({}),
  usage: z.object({ prices: z.record(z.string(), modelPrice).default({}) }).prefault({}),
});

/** With `mistake`, the agent is not started: its program or its arguments may be what confines it. */
export type AgentSettings = z.output<typeof agentSettings> & { mistake?: string };
export type Config = z.output<typeof configSchema> & {
  /** What is wrong with each setting that does not have the value that the user meant, by its dotted name. */
  mistakes: Record<string, string>;
};

export interface InspectedConfig {
  config: Config;
  /** For the user to read. */
  problems: string[];
  /** The same, for the editor to mark. */
  findings: Problem[];
  /** Set if the file as a whole cannot be trusted. */
  fault?: string;
}

export const DEFAULT_CONFIG: Config = { ...configSchema.parse({}), mistakes: {} };

const SETTINGS = namesIn(configSchema.shape).filter((name) => name !== "agents");
const AGENT_SETTINGS = namesIn(agentSettings.shape);
const FORMATTING = { formattingOptions: { insertSpaces: true, tabSize: 2 } };
const EDITOR_SETTING = /^(bell|rules)\./;

/** What a setting with a mistake counts as, where its default could allow more than the user meant to. */
const CAUTIOUS_VALUES: Record<string, (typed: unknown) => unknown> = {
  "context.mode": (typed) =>
    ["deliver", "off", "false"].some((mode) => isNearly(String(typed), mode)) ? "deliver" : "review",
  "tasks.maxRunning": () => 1,
  "tasks.keepDays": () => 0,
  "checkpoints.keepDays": () => 365,
  "usage.prices": () => ({}),
};

export function settingsFor(config: Config, agent: string): AgentSettings {
  const mistake = config.mistakes[`agents.${agent}.path`] ?? config.mistakes[`agents.${agent}.args`];
  return { ...(config.agents[agent] ?? agentSettings.parse({})), mistake };
}

/** For a setting that has no cautious value: what depends on it is refused. */
export function requireSetting({ mistakes }: Config, name: string): void {
  if (mistakes[name]) throw new HandbellError("usage", mistakes[name]);
}

/** For what starts an agent or grants something, which is not done by a file that cannot be parsed. */
export function readConfig(state: StateFolder): Config {
  const { config, fault } = inspectConfig(state);
  if (fault) throw new HandbellError("usage", fault);
  return config;
}

/** Never throws. A mistake costs only its own setting, and never loosens it. With `agents`, any other is reported. */
export function inspectConfig(state: StateFolder, agents?: readonly { id: string }[]): InspectedConfig {
  const path = state.file("config.json");
  const { text, settings, fault } = contentOf(path);
  const { values, mistakes, findings } = judged(
    settings,
    path,
    agents?.map(({ id }) => id),
  );
  if (fault) {
    const message = `${fault.message} No agent is started until you correct it.`;
    findings.splice(0, findings.length, { severity: "error", source: path, line: fault.line, message });
    // What cannot be made out may have been stricter than its default.
    const mayReview = /\breview\b|\bmode\b/i.test(text) || !existsSync(state.file(UNREVIEWED_CONFIG));
    if (!values.has("context.mode") && mayReview) values.set("context.mode", "review");
    if (!values.has("tasks.maxRunning")) values.set("tasks.maxRunning", 1);
    values.set("tasks.keepDays", 0).set("checkpoints.keepDays", 365);
  }
  const config = { ...configSchema.parse(nested(values)), mistakes };
  const isReviewing = config.context.mode === "review";
  if (!fault || isReviewing) noteReviewMode(state, text, isReviewing);
  const problems = findings.map(describeFinding);
  return { config, findings, problems, fault: fault && problems[0] };
}

/**
 * Sets each dotted name, or removes it for null, and keeps the rest of the file as the user wrote it.
 * A wrong value is written too, so that it keeps no other from applying. Gives what is wrong with these.
 */
export function changeConfig(state: StateFolder, changes: Record<string, unknown>): string[] {
  const path = state.file("config.json");
  readConfig(state);
  let text = readText(path) ?? "{}\n";
  for (const [name, value] of Object.entries(changes)) {
    const route = name.split(".");
    text = withoutOtherSpellings(text, name);
    const valueAt = (keys: string[]) => keys.reduce((node, key) => node?.[key], parse(text));
    if (JSON.stringify(valueAt(route)) === JSON.stringify(value ?? undefined)) continue;
    const put = (keys: string[], content: unknown) => {
      text = applyEdits(text, modify(text, keys, content, FORMATTING));
    };
    for (const section of route.map((_, depth) => route.slice(0, depth)).slice(1)) {
      const present = valueAt(section);
      if (present !== undefined && fieldsOf(present) !== present) put(section, {});
    }
    if (value == null) text = withoutKey(text, route);
    else put(route, value);
  }
  try {
    writeIfChanged(path, text);
  } catch (error) {
    throw new HandbellError("usage", whyUnchangeable(path, error));
  }
  const { mistakes } = inspectConfig(state).config;
  return Object.keys(changes).flatMap((name) => mistakes[name] ?? []);
}

/** A dotted key that stayed beside the nested one would give the setting twice. */
function withoutOtherSpellings(text: string, name: string): string {
  return readConfigText(text, isSetting)
    .settings.filter((setting) => setting.name === name && !isDeepStrictEqual(setting.route, name.split(".")))
    .reduce((rest, { route }) => withoutKey(rest, route), text);
}

function withoutKey(text: string, route: string[]): string {
  const root = parseTree(text);
  const section = root && findNodeAtLocation(root, route.slice(0, -1));
  if (section?.type !== "object") return text;
  const rest = applyEdits(text, modify(text, route, undefined, FORMATTING));
  // The library leaves the comma after a section's only key.
  return rest.slice(0, section.offset) + rest.slice(section.offset).replace(/^\{\s*,/, "{");
}

function contentOf(path: string): ConfigText & { text: string } {
  try {
    const text = readTypedText(path) ?? "";
    return { text, ...readConfigText(text, isSetting) };
  } catch (error) {
    // No setting is taken from this. It only shows whether the user may have asked for reviews.
    const text = unlessItFails(() => readText(path)?.replaceAll("\0", "")) ?? "";
    return { text, settings: [], fault: { line: 1, message: `it cannot be read: ${plainCauseOf(error)}.` } };
  }
}

function judged(settings: TypedSetting[], path: string, agentIds?: string[]) {
  const values = new Map<string, unknown>();
  const mistakes: Config["mistakes"] = {};
  const findings: Problem[] = [];
  const report = ({ line, value }: TypedSetting, finding: string, affected: string[]) => {
    const standIns = affected.flatMap((name) => {
      const cautious = CAUTIOUS_VALUES[name]?.(value);
      if (cautious === undefined) values.delete(name);
      else values.set(name, cautious);
      return cautious === undefined ? [] : ` Until you correct it, ${name} counts as ${JSON.stringify(cautious)}.`;
    });
    const severity = affected.length > 0 ? "error" : "warning";
    const problem: Problem = { severity, source: path, line, message: `${finding}${standIns.join("")}` };
    findings.push(problem);
    for (const name of affected) mistakes[name] = describeFinding(problem);
  };

  for (const setting of settings.filter(({ name }) => isSetting(name))) {
    const { name, value } = setting;
    if (mistakes[name]) continue;
    const issue = issueWith(name, value);
    if (issue) report(setting, `${name} is wrong. ${issue}.`, [name]);
    else if (!values.has(name) || isDeepStrictEqual(values.get(name), value)) values.set(name, value);
    else report({ ...setting, value: undefined }, `${name} is given twice.`, [name]);
  }
  for (const setting of settings) {
    const agent = /^agents\.([^.]+)\./.exec(setting.name)?.[1];
    if (agent && agentIds && !agentIds.includes(agent) && isSetting(setting.name))
      report(setting, `"${setting.name}" is not a setting. The agents are ${agentIds.join(", ")}.`, []);
    const chosen = setting.name === "tasks.defaultAgent" && stringOf(setting.value);
    if (chosen && agentIds && !agentIds.includes(chosen))
      report(setting, `${setting.name} is wrong. It must be one of ${agentIds.join(", ")}.`, []);
  }
  for (const stray of settings.filter(isStray)) {
    const meant = meantBy(stray);
    const example = meant[0]?.split(".").reduceRight((inner, key) => `{ "${key}": ${inner} }`, "…");
    const advice = example ? ` Write it as ${example}.` : "";
    const finding = EDITOR_SETTING.test(stray.name)
      ? "is not a setting of this file. It belongs in VS Code's settings."
      : `is not a setting.${advice}`;
    const affected = meant.filter((name) => !values.has(name));
    report(stray, `"${stray.name}" ${finding}`, affected);
  }
  return { values, mistakes, findings };
}

function isSetting(name: string): boolean {
  return settingsLike(name).includes(name);
}

function isStray({ name, value }: TypedSetting): boolean {
  const isSection =
    ["agents", "handbell"].includes(name) || settingsLike(name).some((one) => one.startsWith(`${name}.`));
  // An object that is not empty has been taken apart already.
  return !isSetting(name) && name !== "$schema" && !(isSection && isFields(value));
}

/** The settings that a name which is misspelt, misplaced or that of a whole section may have been meant for. */
function meantBy({ name: typed, value }: TypedSetting): string[] {
  const name = typed.replace(/^handbell\./i, "");
  const lastOf = (dotted: string) => dotted.split(".").at(-1);
  return settingsLike(name).filter(
    (setting) =>
      isNearly(name, setting) ||
      setting.startsWith(`${name}.`) ||
      (lastOf(name) === lastOf(setting) && !issueWith(setting, value)),
  );
}

/** All settings, with those of the agent that this name may be about. */
function settingsLike(name: string): string[] {
  const [section = "", agent] = name.split(".");
  const isAboutAgent = isNearly(section, "agents") && agent;
  return [...SETTINGS, ...(isAboutAgent ? AGENT_SETTINGS.map((setting) => `agents.${agent}.${setting}`) : [])];
}

function issueWith(name: string, value: unknown): string | undefined {
  const [issue] = configSchema.safeParse(nested([[name, value]]), { error: plainIssueOf }).error?.issues ?? [];
  const keys = issue?.path.slice(name.split(".").length).filter((key) => typeof key === "string") ?? [];
  const place = keys
    .map((key) => `"${key}"`)
    .reverse()
    .join(" of ");
  return issue && (place ? `Look at ${place}. ${issue.message}` : issue.message);
}

function nested(values: Iterable<[string, unknown]>): object {
  const root = Object.create(null);
  for (const [name, value] of values) {
    const route = name.split(".");
    const key = route.pop() ?? "";
    let section = root;
    for (const step of route) section = section[step] ??= Object.create(null);
    section[key] = value;
  }
  return root;
}

function namesIn(shape: z.ZodRawShape): string[] {
  return Object.entries(shape).flatMap(([key, schema]) => {
    const inner = schema instanceof z.ZodPrefault ? schema.unwrap() : schema;
    return inner instanceof z.ZodObject ? namesIn(inner.shape).map((name) => `${key}.${name}`) : [key];
  });
}
