import type { Command } from "commander";
import { HandbellError } from "../platform/errors";
import { age } from "../platform/text";
import type { HubClient } from "../protocol/client";
import { type GivenGrant, type Question, sentenceOf } from "../protocol/question";
import { withHostNamed } from "./hosts/chosen-host";
import { withHub } from "./hub-access";
import { print, shortPath, table, tell } from "./output";

export function addQuestionCommands(program: Command): void {
  program
    .command("questions")
    .description("list all that waits for you, or show one question whole")
    .argument("[id]", "the id of the question, or of the session or task that asks it")
    .option("--wait", "wait until there is one; agents can then ask you with no editor open")
    .option("--ended", "list the last that are over, and how each ended")
    .action(async (id: string | undefined, { wait, ended }, command: Command) => {
      if (id) {
        const question = await withHub(async (hub) =>
          hub.request("question", { id: (await askedBy(hub, id))[0]?.id ?? id }),
        );
        return print(command, question, describeQuestion);
      }
      const found = await withHub((hub) => hub.request("questions", { wait }));
      print(command, ended ? found.ended : found.open, (questions) => questionTable(questions, ended));
    });

  program
    .command("answer")
    .description("answer a question, or pick an option of the one that a session shows")
    .argument("<id>", "the id of the question, or of the session or task that asks it")
    .argument("<option>", "its number, or its text")
    .option("--agent <agent>", "tell apart two agents' sessions that have the same id")
    .option("--note <text>", "tell the agent why you reject its write")
    .action(async (id: string, option: string, { agent, note }, command: Command) => {
      const answer = await withHub(async (hub) => {
        const question = await queuedQuestionFor(hub, id, option);
        if (!question && note)
          throw new HandbellError("usage", "--note goes only with a write that you reject. Leave it out.");
        if (!question) return hub.request("answer", { id, agent, option });
        const { ending } = (await hub.request("answerQuestion", { id: question, option, note })) ?? {};
        if (ending?.isLate) tell(ending.message);
        return { option: ending?.option ?? option, message: ending?.message };
      });
      print(command, answer, (given) => given.option);
    });

  const grants = program
    .command("grants")
    .description("list what you have let agents do, or denied them")
    .action(async (_, command: Command) =>
      print(command, await withHub((hub) => hub.request("grants", {})), grantTable),
    );
  grants
    .command("revoke")
    .description("take one back, so that the agent asks again")
    .argument("<id>")
    .action(async (id: string, _, command: Command) =>
      print(command, await withHub((hub) => hub.request("revokeGrant", { id })), () => "Taken back."),
    );
}

/** Nothing where the answer is to be picked on a session's screen. */
async function queuedQuestionFor(hub: HubClient, id: string, option: string): Promise<string | undefined> {
  if (/^q[\da-f]{8}$/.test(id)) return id;
  const asked = await askedBy(hub, id);
  // A permission is on the screen too, where its options have other names and numbers.
  const isNamed = (one: string) => one.toLowerCase() === option.toLowerCase();
  const [only, another] = asked.filter(({ kind, options }) =>
    kind === "permission" ? options.some(isNamed) : kind !== "prompt",
  );
  if (only && (another || asked.length > 1))
    throw new HandbellError(
      "usage",
      `"${id}" asks several things. Name one: ${asked.map((one) => one.id).join(", ")}.`,
    );
  return only?.id;
}

/** The open questions of the session or task whose id begins so. */
async function askedBy(hub: HubClient, id: string): Promise<Question[]> {
  const { open } = await hub.request("questions", {});
  return open.filter(({ session, task }) => id.length >= 4 && (task ?? session?.id)?.startsWith(id));
}

function describeQuestion(question: Question & { detail: string }): string {
  const { detail, options, ending, id } = question;
  const choices = options
    .map((option, index) => `  ${withHostNamed(`handbell answer ${id}`)} ${index + 1}    # ${option}`)
    .join("\n");
  return [sentenceOf(question), detail, ending?.message ?? (choices || "Answer it in its terminal.")]
    .filter(Boolean)
    .join("\n\n");
}

function questionTable(questions: Question[], areOver: boolean): string {
  if (questions.length === 0) tell(areOver ? "No question has ended lately." : "Nothing waits for you.");
  const rows = questions.map(({ id, kind, askedAt, asker, summary, options, ending }) => [
    id,
    kind,
    age(askedAt),
    asker,
    summary,
    ending?.message ?? options.join(" / "),
  ]);
  return rows.length > 0 ? table(["ID", "KIND", "AGE", "FROM", "QUESTION", areOver ? "END" : "OPTIONS"], rows) : "";
}

function grantTable(grants: GivenGrant[]): string {
  if (grants.length === 0) tell("You have given no grants.");
  const rows = grants.map(({ id, grant, isAllowed, scope, holder }) => [
    id,
    grant,
    isAllowed ? "allowed" : "denied",
    scope,
    scope === "session" ? holder : shortPath(holder),
  ]);
  return rows.length > 0 ? table(["ID", "GRANT", "ANSWER", "FOR", "HOLDER"], rows) : "";
}
