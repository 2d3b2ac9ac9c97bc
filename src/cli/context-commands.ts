import { createRequire } from "node:module";
import { dirname, relative, resolve } from "node:path";
import { type Command, Option } from "commander";
import type * as RulebookModule from "../context/rules/rulebook";
import { HandbellError } from "../platform/errors";
import { isFolder, isInside, realPath } from "../platform/files";
import { StateFolder } from "../platform/state-folder";
import { count } from "../platform/text";
import { ACTIONS, type Action, MOMENTS, type Moment, type Problem } from "../protocol/context";
import { EXIT_CODES, print, tell } from "./output";

/** These read rule files themselves, so that a check in CI leaves no hub behind. */
export function addContextCommands(program: Command): void {
  const context = program
    .command("context")
    .description("print the rules that apply to a file, outermost first")
    .argument("<path>")
    .addOption(new Option("--on <action>", "only rules for this action").choices(ACTIONS))
    .addOption(new Option("--when <moment>", "only rules for this moment").choices(MOMENTS))
    .action(async (argument: string, filter: { on?: Action; when?: Moment }, command: Command) => {
      const { rulebook, rootOf } = await openRulebook();
      const path = realPath(argument);
      if (isFolder(path)) throw new HandbellError("usage", `${argument} is a folder. Name a file; it need not exist.`);
      const root = isInside(rootOf("."), path) ? rootOf(".") : rootOf(dirname(path));
      const entries = rulebook.contextOf(path, root, filter);
      // Where no rule applies, a warning may say why.
      const isWorthTelling = ({ severity }: Problem) => severity === "error" || entries.length === 0;
      rulebook.problemsAbove(path, root).filter(isWorthTelling).map(describeProblem).forEach(tell);
      if (entries.length === 0) tell("No rule applies.");
      print(command, entries, () =>
        entries.map((entry) => `${placeOf(entry)}\n${entry.content.trimEnd()}`).join("\n\n"),
      );
    });

  context
    .command("check")
    .description("validate the rule files in a folder and below it")
    .argument("[folder]", "", ".")
    .action(async (argument: string, _, command: Command) => {
      const { rulebook, rootOf } = await openRulebook();
      if (!isFolder(argument)) throw new HandbellError("usage", `There is no folder ${resolve(argument)}.`);
      const root = isInside(rootOf("."), realPath(argument)) ? rootOf(".") : rootOf(argument);
      const { files, problems } = rulebook.check(realPath(argument), root);
      const errors = problems.filter(({ severity }) => severity === "error").length;
      print(command, problems, () => problems.map(describeProblem).join("\n"));
      tell(`${count(files, "rule file")}, ${count(errors, "error")}, ${count(problems.length - errors, "warning")}.`);
      if (errors > 0) process.exitCode = EXIT_CODES.failed;
    });
}

async function openRulebook() {
  // A bundle of its own, so that no other command loads the parsers.
  const { Rulebook, rootOf }: typeof RulebookModule = createRequire(__filename)("./rulebook.js");
  const { inspectConfig } = await import("../protocol/config");
  const { config, problems } = inspectConfig(StateFolder.of());
  problems.forEach(tell);
  const { formats } = config.context;
  return { rulebook: new Rulebook(() => formats), rootOf };
}

const placeOf = ({ source, line }: Pick<Problem, "source" | "line">) => `${relative(".", source)}:${line}`;
const describeProblem = (problem: Problem) => `${placeOf(problem)}: ${problem.severity}: ${problem.message}`;
