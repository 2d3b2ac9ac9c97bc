import { basename } from "node:path";
import * as vscode from "vscode";
import { HandbellError } from "../../platform/errors";
import type { Review, WriteActivity } from "../../protocol/context";
import { type CommandTable, offer, running, setContext } from "../commands";
import type { EditorServices } from "../editor-services";
import type { HubLink } from "../hub-link";
import { askText, pick } from "../pickers";
import { closeTabs } from "../workspace";
import { contextText, nameOfFile } from "./context-text";

const SCHEME = "handbell-review";

/** A review by its id, or by one of its documents. */
type Target = string | vscode.Uri | undefined;

/** Shows each write that waits for the user as a diff beside its context, for as long as it waits. */
export class WriteReviews implements vscode.TextDocumentContentProvider {
  private readonly open = new Map<string, Review>();
  private readonly hub: HubLink;

  readonly commands: CommandTable = {
    showWrite: async (target: Target) => this.display(await this.reviewFor(target)),
    approveWrite: async (target: Target) =>
      this.hub.request("answerReview", { id: (await this.reviewFor(target)).id, approved: true }),
    rejectWrite: async (target: Target) => {
      const { id, writer } = await this.reviewFor(target);
      const note = await askText(`A note for ${writer}: what should it do instead?`, { validateInput: undefined });
      await this.hub.request("answerReview", { id, approved: false, note });
    },
  };

  constructor({ hub, context }: EditorServices) {
    this.hub = hub;
    context.subscriptions.push(vscode.workspace.registerTextDocumentContentProvider(SCHEME, this));
  }

  async show({ reviews }: Pick<WriteActivity, "reviews">): Promise<void> {
    for (const id of this.open.keys()) if (!reviews.includes(id)) this.open.delete(id);
    setContext("reviewing", reviews.length > 0);
    await closeTabs((uri) => uri.scheme === SCHEME && !reviews.includes(uri.query), true);

    for (const id of reviews.filter((one) => !this.open.has(one))) {
      const review = await this.hub.request("review", { id });
      this.open.set(id, review);
      void offer("warning", `${review.writer} waits for your review of ${namesOf(review)}.`, {
        Approve: running("approveWrite", id),
        "Reject…": running("rejectWrite", id),
      });
      await this.display(review);
    }
  }

  provideTextDocumentContent({ path, query }: vscode.Uri): string {
    const [, part, index] = path.split("/");
    const files = this.open.get(query)?.files ?? [];
    if (part === "context") return files.map((file) => contextText(file.path, file.context)).join("\n");
    return files[Number(index)]?.[part === "before" ? "before" : "after"] ?? "";
  }

  /** The focus stays where it is, since the user may be typing. */
  private async display({ id, files }: Review): Promise<void> {
    const uriOf = (path: string) => vscode.Uri.from({ scheme: SCHEME, path, query: id });
    const inColumn = (viewColumn: vscode.ViewColumn) => ({ preserveFocus: true, preview: false, viewColumn });
    for (const [index, { path, isExact }] of [...files.entries()].reverse()) {
      const sides = ["before", "after"].map((side) => uriOf(`/${side}/${index}/${basename(path)}`));
      const title = `${basename(path)} (${isExact ? "proposed" : "the request; its outcome is not known"})`;
      await vscode.commands.executeCommand("vscode.diff", ...sides, title, inColumn(vscode.ViewColumn.One));
    }
    await vscode.window.showTextDocument(uriOf("/context/Context.txt"), inColumn(vscode.ViewColumn.Two));
  }

  private async reviewFor(target: Target): Promise<Review> {
    const id = target instanceof vscode.Uri ? target.query : target;
    const [first, ...others] = [...this.open.values()].filter((review) => !id || review.id === id);
    if (!first)
      throw new HandbellError("usage", `${id ? "That write is no longer" : "No write is"} waiting for a review.`);
    const choices = [first, ...others].map((value) => ({ value, label: namesOf(value), description: value.writer }));
    return others.length === 0 ? first : pick("Choose a write", choices);
  }
}

function namesOf({ files }: Review): string {
  return files.map(({ path }) => nameOfFile(path)).join(", ");
}
