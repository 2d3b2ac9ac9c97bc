import { dirname, join } from "node:path";
import * as z from "zod";
import { isFolder } from "../../platform/files";
import { fieldsOf } from "../../platform/json";
import { YamlFile, type YamlPath } from "../../platform/yaml-file";
import { ACTIONS, MOMENTS, type Problem } from "../../protocol/context";
import { faultOf, Globs } from "./globs";
import type { Rule, RuleFile } from "./rule";

const text = z.string({ error: "must be text" });
const requiredText = z
  .string({ error: ({ input }) => (input == null ? "is missing" : "must be text") })
  .refine((value) => value.trim() !== "", "is blank");
/** People write one value where a list is due, and leave items blank. */
const list = <Item extends z.ZodType>(item: Item) =>
  z.preprocess((value) => [value].flat().filter((entry) => entry != null), z.array(item));
const choices = <const Choice extends string>(values: readonly Choice[]) =>
  list(text)
    .transform((entries) => entries.flatMap((entry) => entry.toLowerCase().split(/[\s,]+/)).filter(Boolean))
    .pipe(
      z.array(
        z.enum([...values, "all"], {
          error: ({ input }) => `cannot be "${input}": choose from ${values.join(", ")}, all`,
        }),
      ),
    )
    .transform((chosen) => (chosen.some((choice) => choice === "all") ? values : (chosen as Choice[])));

const ruleSchema = z.object(
  { content: requiredText, match: list(text), exclude: list(text), on: choices(ACTIONS), when: choices(MOMENTS) },
  { error: 'must be a map with "content"' },
);
const decisionSchema = z.object(
  {
    decision: requiredText,
    rationale: requiredText,
    alternatives: list(
      z.object({ option: text.nullish(), reason_rejected: text.nullish() }, { error: 'must be a map with "option"' }),
    ),
    revisit_when: text.nullish(),
    date: z.iso.date({ error: "must be a day written as YYYY-MM-DD" }).nullish(),
    match: list(text),
  },
  { error: 'must be a map with "decision" and "rationale"' },
);

/** A bad entry is reported on its line and left out; the others still apply. */
export function parseAgentsYaml(source: string, content: string): RuleFile {
  // Other tools use this name for files of their own.
  if (!/(^|[\s{,])["']?(context|decisions)["']?[ \t]*:/.test(content)) return { rules: [], problems: [] };
  const yaml = new YamlFile(content.replace(/\r\n?/g, "\n"));
  const problems = yaml.errors.map(({ line, message }): Problem => ({ severity: "error", source, line, message }));
  const globs = new Globs();
  const top = fieldsOf(yaml.value);
  if (problems.length === 0 && !("context" in top || "decisions" in top)) return { rules: [], problems: [] };
  warnOfUnknownKeys([], top, ["context", "decisions"]);
  const rules = rulesUnder("context", ruleSchema, (entry, at) => ({
    kind: "rule",
    content: entry.content,
    matches: matcher(at, entry.match, entry.exclude),
    on: entry.on.length > 0 ? entry.on : ACTIONS,
    when: entry.when.length > 0 ? entry.when : ["before"],
  }));
  const decisions = rulesUnder("decisions", decisionSchema, (entry, at) => ({
    kind: "decision",
    content: decisionText(entry),
    matches: matcher(at, entry.match, []),
    on: ACTIONS,
    when: MOMENTS,
  }));
  return { rules: [...rules, ...decisions], problems: problems.sort((a, b) => a.line - b.line) };

  function rulesUnder<Schema extends z.ZodObject>(
    key: string,
    schema: Schema,
    toRule: (entry: z.output<Schema>, at: YamlPath) => Omit<Rule, "source" | "line" | "format">,
  ): Rule[] {
    const entries = top[key] ?? [];
    if (!Array.isArray(entries)) {
      report("error", [key], `"${key}" must be a list: start each entry with "- ".`);
      return [];
    }
    const absent = Object.fromEntries(Object.keys(schema.shape).map((field) => [field, undefined]));
    return entries.flatMap((entry, index) => {
      const at = [key, index];
      if (entry === null || yaml.hasErrorIn(at)) return [];
      const isMap = fieldsOf(entry) === entry;
      warnOfUnknownKeys(at, fieldsOf(entry), Object.keys(absent));
      const result = schema.safeParse(isMap ? { ...absent, ...entry } : entry);
      for (const { path, message } of result.error?.issues ?? []) {
        const field = (path as YamlPath).slice(0, 1);
        report("error", [...at, ...field], `${field.length > 0 ? `"${field[0]}"` : "An entry"} ${message}.`);
      }
      if (!result.success) return [];
      return { ...toRule(result.data, at), source, line: yaml.lineOf(at), format: "agentsYaml" };
    });
  }

  function matcher(at: YamlPath, match: string[], exclude: string[]): Rule["matches"] {
    const compile = (field: string, patterns: string[]) =>
      patterns.map((pattern, index) => {
        const glob = globs.compile(pattern);
        const fault = faultOf(pattern, { ...glob, warning: glob.warning ?? doubtAbout(pattern, source) });
        if (fault) report(fault.severity, [...at, field, index], fault.message);
        return glob;
      });
    const [included, excluded] = [compile("match", match.length > 0 ? match : ["**"]), compile("exclude", exclude)];
    return (path) => included.some((glob) => glob.matches(path)) && !excluded.some((glob) => glob.matches(path));
  }

  function warnOfUnknownKeys(at: YamlPath, fields: object, known: string[]): void {
    const unknown = Object.keys(fields).filter((name) => !known.includes(name));
    for (const key of unknown.slice(0, 20)) {
      report("warning", [...at, key], `"${key}" is ignored. The keys here are ${known.join(", ")}.`);
    }
  }

  function report(severity: Problem["severity"], at: YamlPath, message: string): void {
    problems.push({ severity, source, line: yaml.lineOf(at), message });
  }
}

/** Patterns that are taken literally, where people mean something else. */
function doubtAbout(pattern: string, source: string): string | undefined {
  if (pattern.startsWith("!")) return '"!" is taken as part of the name. Use "exclude" to leave files out';
  if (/,[^,]*\*/.test(pattern.slice(0, 1000).replace(/\{.*\}/s, "")))
    return "a comma is taken as part of the name. Write a list";
  return isFolder(join(dirname(source), pattern)) ? `it names a folder. Write "${pattern}/**"` : undefined;
}

function decisionText(entry: z.output<typeof decisionSchema>): string {
  const { decision, rationale, alternatives, revisit_when, date } = entry;
  return [
    `${decision.trim()}${date ? ` (${date})` : ""}`,
    `Why: ${rationale.trim()}`,
    ...alternatives.map(
      ({ option, reason_rejected }) =>
        `Rejected: ${[option?.trim(), reason_rejected?.trim()].filter(Boolean).join(": ")}`,
    ),
    ...(revisit_when ? [`Revisit when: ${revisit_when.trim()}`] : []),
  ].join("\n");
}
