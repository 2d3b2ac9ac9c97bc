import { basename } from "node:path";
import * as vscode from "vscode";
import { HandbellError } from "../../platform/errors";
import type { Review } from "../../protocol/context";
import type { Question } from "../../protocol/question";
import { CommandRun } from "../command-run";
import { type CommandTable, copying, offer, running, setContext } from "../commands";
import { WRAPPING_FOLDER } from "../documents";
import type { EditorServices } from "../editor-services";
import type { HubLink } from "../hub-link";
import type { OpenQuestions } from "../open-questions";
import { askText, pick } from "../pickers";
import { closeTabs, textTabs } from "../workspace";
import { contextText } from "./context-text";

const SCHEME = "handbell-review";

/** A review by its id, or by one of its documents. */
type Target = string | vscode.Uri | undefined;

/** Shows a write that waits for the user as a diff beside its context. It opens only when asked, since the user may be typing. */
export class WriteReviews implements vscode.TextDocumentContentProvider {
  private readonly hub: HubLink;
  private readonly questions: OpenQuestions;

  readonly commands: CommandTable = {
    showWrite: async (target: Target) => this.display(await this.reviewFor(target)),
    approveWrite: async (target: Target) => {
      const review = await this.reviewFor(target);
      // Only what is in front of the user is approved. With nothing there, it is shown first.
      if (!target && !textTabs().some(({ tab, uri }) => tab.isActive && uri.query === review.id))
        return this.display(review);
      return this.hub.request("answerReview", { id: review.id, approved: true });
    },
    rejectWrite: async (target: Target) => {
      const { id, writer } = await this.reviewFor(target);
      const note = await askText(`A note for ${writer}: what should it do instead?`, { validateInput: undefined });
      try {
        await this.hub.request("answerReview", { id, approved: false, note });
      } catch (error) {
        const { ending, session } = await this.hub.request("question", { id }).catch(() => Promise.reject(error));
        if (!ending || !note.trim()) throw error;
        // There is nothing to try again, but the agent can still be told.
        CommandRun.current?.fail();
        void offer("warning", `Your note was not sent, since the review is over. ${ending.message}`, {
          ...(session && { "Send as a Message": running("send", session, note) }),
          ...copying(note),
        });
      }
    },
  };

  constructor({ hub, questions, context }: EditorServices) {
    [this.hub, this.questions] = [hub, questions];
    context.subscriptions.push(vscode.workspace.registerTextDocumentContentProvider(SCHEME, this));
    questions.changes.on(() => void this.closeThoseThatAreOver());
  }

  async provideTextDocumentContent({ path, query }: vscode.Uri): Promise<string> {
    const [, part, index] = path.split("/");
    const review = await this.hub.request("review", { id: query }).catch(() => undefined);
    if (!review) return "This write no longer waits for a review.";
    if (part === WRAPPING_FOLDER) return review.files.map((file) => contextText(file.path, file.context)).join("\n");
    return review.files[Number(index)]?.[part === "before" ? "before" : "after"] ?? "";
  }

  private get waiting(): Question[] {
    return this.questions.all.filter(({ kind }) => kind === "review");
  }

  private async closeThoseThatAreOver(): Promise<void> {
    const { waiting } = this;
    setContext("reviewing", waiting.length > 0);
    const isOver = (uri: vscode.Uri) => uri.scheme === SCHEME && !waiting.some(({ id }) => id === uri.query);
    const shown = textTabs().flatMap(({ uri }) => (isOver(uri) ? uri.query : []));
    // A diff must not vanish before the user's eyes without a word.
    for (const { id, ending } of this.questions.ended)
      if (shown.includes(id) && ending?.how === "withdrawn") void offer("info", ending.message);
    await closeTabs(isOver, true);
  }

  private async display({ id, files }: Review): Promise<void> {
    const uriOf = (path: string) => vscode.Uri.from({ scheme: SCHEME, path, query: id });
    const inColumn = (viewColumn: vscode.ViewColumn) => ({ preview: false, viewColumn });
    await vscode.window.showTextDocument(uriOf(`/${WRAPPING_FOLDER}/Context.txt`), inColumn(vscode.ViewColumn.Two));
    for (const [index, { path, isExact }] of [...files.entries()].reverse()) {
      const sides = ["before", "after"].map((side) => uriOf(`/${side}/${index}/${basename(path)}`));
      const title = `${basename(path)} (${isExact ? "proposed" : "the request; its outcome is not known"})`;
      await vscode.commands.executeCommand("vscode.diff", ...sides, title, inColumn(vscode.ViewColumn.One));
    }
  }

  private async reviewFor(target: Target): Promise<Review> {
    const id = target instanceof vscode.Uri ? target.query : target;
    if (id) return this.hub.request("review", { id });
    const [first, second] = this.waiting;
    if (!first) throw new HandbellError("usage", "No write is waiting for a review.");
    const choices = this.waiting.map((question) => ({
      value: question.id,
      label: question.summary,
      description: question.asker,
    }));
    return this.reviewFor(second ? await pick("Choose a write", choices) : first.id);
  }
}
