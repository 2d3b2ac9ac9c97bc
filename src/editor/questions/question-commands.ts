import * as vscode from "vscode";
import { age, oneLine } from "../../platform/text";
import { type Question, sentenceOf, takesAnswer } from "../../protocol/question";
import { describeFailure, type Session, sessionKey } from "../../protocol/session";
import { type CommandTable, chosen, offer, running } from "../commands";
import type { EditorServices } from "../editor-services";
import { pick } from "../pickers";
import { withoutIcons } from "../plain-text";

const HINT_MS = 4000;
const MAX_ENDED_SHOWN = 10;
/** In place of VS Code's "Cancel", which would read as a refusal. */
const LATER = { title: "Later", isCloseAffordance: true };
const ICONS = { prompt: "terminal", permission: "shield", review: "diff", grant: "key", call: "shield" };

/** A question by its id, or the row of whoever asks. */
type Asked = { question: string } | { id: string; agent?: string };
type Item = vscode.QuickPickItem & { key?: string; act?(): unknown };

/** The commands that lead to what waits for the user, whatever its kind. Escape always means "later". */
export function questionCommands({ hub, questions, liveSessions }: EditorServices): CommandTable {
  let lastVisited: string | undefined;

  const answerInDialog = async ({ id }: Question) => {
    const question = await hub.request("question", { id });
    const buttons = [...question.options.map((title) => ({ title })), LATER];
    const asking = { modal: true, detail: [question.detail, question.ending?.message].filter(Boolean).join("\n\n") };
    const pressed = await chosen(vscode.window.showWarningMessage(`${sentenceOf(question)}.`, asking, ...buttons));
    if (pressed === LATER) throw new vscode.CancellationError();
    const option = pressed.title;
    const { ending } = (await hub.request("answerQuestion", { id, option })) ?? {};
    if (ending?.isLate) void offer("info", ending.message);
  };

  /** Puts the whole of it in front of the user, with the means to answer. */
  const open = async (question: Question) => {
    const { id, kind, session } = question;
    if (kind === "prompt") await running("answer", session)();
    else if (kind === "permission") await running("showRequest", id)();
    else if (kind === "review") await running("showWrite", id)();
    else await answerInDialog(question);
  };

  /** A document has its buttons, which are for the mouse. */
  const answerByKeyboard = async (question: Question) => {
    await open(question);
    const { id, kind } = question;
    if (kind !== "permission" && kind !== "review") return;
    const answers =
      kind === "review"
        ? { Approve: running("approveWrite", id), "Reject…": running("rejectWrite", id) }
        : { Allow: running("allow", id), Deny: running("deny", id) };
    const choices = Object.entries(answers).map(([label, value]) => ({ label, value }));
    await (await pick("Answer, or press Escape to read it first", choices, withoutIcons(sentenceOf(question))))();
  };

  const items = (): Item[] => {
    const section = (label: string, members: Item[]) =>
      members.length > 0 ? [{ label, kind: vscode.QuickPickItemKind.Separator }, ...members] : [];
    const itemOf = (question: Question): Item => ({
      key: question.id,
      label: withoutIcons(oneLine(question.summary)),
      description: withoutIcons([question.asker, question.host, age(question.askedAt)].filter(Boolean).join(" · ")),
      detail: withoutIcons(question.ending?.message ?? question.job ?? "") || undefined,
      iconPath: new vscode.ThemeIcon(ICONS[question.kind]),
      act: takesAnswer(question) ? () => answerByKeyboard(question) : undefined,
    });
    const itemOfSession = (session: Session): Item => ({
      key: sessionKey(session),
      label: withoutIcons(session.title),
      description: [liveSessions.labelOf(session.agent), session.host].filter(Boolean).join(" · "),
      detail: session.failure && withoutIcons(oneLine(describeFailure(session.failure))),
      iconPath: new vscode.ThemeIcon(session.failure ? "error" : "check"),
      act: running("show", session),
    });
    return [
      ...section("Needs you", questions.all.map(itemOf)),
      ...section("Failed", liveSessions.all.filter(({ failure }) => failure).map(itemOfSession)),
      ...section("Finished", liveSessions.finished.filter(({ failure }) => !failure).map(itemOfSession)),
      ...section("Over", questions.ended.slice(0, MAX_ENDED_SHOWN).map(itemOf)),
    ];
  };

  /** It follows the questions while it is open, and keeps the highlight on the one that has it. */
  const pickFromList = () => {
    const list = vscode.window.createQuickPick<Item>();
    const draw = () => {
      const [active] = list.activeItems;
      list.items = items();
      list.placeholder = list.items.some(({ act }) => act) ? "Choose what to answer" : "Nothing waits for you";
      const same = list.items.find(({ key }) => key !== undefined && key === active?.key);
      if (same) list.activeItems = [same];
    };
    const stops = [questions.changes.on(draw), liveSessions.changes.on(draw)];
    Object.assign(list, { title: "What waits for you", matchOnDescription: true, keepScrollPosition: true });
    draw();
    list.show();
    return new Promise<Item | undefined>((resolve) => {
      list.onDidAccept(() => resolve(list.activeItems[0]));
      list.onDidHide(() => resolve(undefined));
    }).finally(() => {
      for (const stop of stops) stop();
      list.dispose();
    });
  };

  return {
    showQuestions: async () => {
      await questions.refresh();
      for (let isFirst = true; isFirst || questions.all.length > 0; isFirst = false) {
        const { key, act } = await chosen(pickFromList());
        await act?.();
        await questions.refresh();
        // The user was taken to where it is answered.
        if (!questions.ended.some(({ id }) => id === key)) return;
      }
    },

    answerQuestion: async (asked: Asked) => {
      if ("question" in asked) {
        const question = await hub.request("question", { id: asked.question });
        return takesAnswer(question)
          ? open(question)
          : void offer("info", `That question is over. ${question.ending?.message}`);
      }
      await questions.refresh();
      const its = questions.all.filter(({ task, session }) => (task ?? session?.id) === asked.id);
      const [first, second] = its;
      if (!first) return void offer("info", "It no longer waits for an answer.");
      const choices = its.map((value) => ({ value, label: value.summary, icon: ICONS[value.kind] }));
      return open(second ? await pick("Choose a question", choices, first.asker) : first);
    },

    goToNext: async () => {
      const stops = [
        ...questions.firstOfEachAsker.map((question) => ({
          // A session that was visited and asks anew comes first again.
          key: `${question.id} ${question.kind === "prompt" ? question.summary : ""}`,
          // What an agent asks itself is best seen in its terminal.
          go: ["prompt", "permission"].includes(question.kind)
            ? running("show", question.session)
            : () => open(question),
        })),
        ...liveSessions.finished.map((session) => ({ key: sessionKey(session), go: running("show", session) })),
      ];
      const next = stops[(stops.findIndex(({ key }) => key === lastVisited) + 1) % stops.length];
      if (!next) return void vscode.window.setStatusBarMessage("No session needs you", HINT_MS);
      lastVisited = next.key;
      await next.go();
    },
  };
}
