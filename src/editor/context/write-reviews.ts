import { basename } from "node:path";
import * as vscode from "vscode";
import { HandbellError } from "../../platform/errors";
import type { Review, WriteActivity } from "../../protocol/context";
import { type CommandTable, chosen, offer, running, setContext } from "../commands";
import type { HubLink } from "../hub-link";
import { pick } from "../pickers";
import { withoutLinks } from "../plain-text";
import { contextText, nameOfFile } from "./context-text";

const SCHEME = "handbell-review";

/** A review by its id, or by one of its documents. */
type Target = string | vscode.Uri | undefined;

/** Shows each write that waits for the user as a diff beside its context, for as long as it waits. */
export class WriteReviews implements vscode.TextDocumentContentProvider {
  private readonly open = new Map<string, Review>();
  private readonly registration = vscode.workspace.registerTextDocumentContentProvider(SCHEME, this);

  readonly commands: CommandTable = {
    showWrite: async (target: Target) => this.display(await this.reviewFor(target)),
    approveWrite: async (target: Target) =>
      this.hub.request("answerReview", { id: (await this.reviewFor(target)).id, approved: true }),
    rejectWrite: async (target: Target) => {
      const { id, writer } = await this.reviewFor(target);
      const prompt = withoutLinks(`A note for ${writer}: what should it do instead?`);
      const note = await chosen(vscode.window.showInputBox({ prompt, ignoreFocusOut: true }));
      await this.hub.request("answerReview", { id, approved: false, note });
    },
  };

  constructor(private readonly hub: HubLink) {}

  async show({ reviews }: Pick<WriteActivity, "reviews">): Promise<void> {
    for (const id of this.open.keys()) if (!reviews.includes(id)) this.open.delete(id);
    setContext("reviewing", reviews.length > 0);
    const over = vscode.window.tabGroups.all
      .flatMap(({ tabs }) => tabs)
      .filter(({ input }) => {
        const uri =
          input instanceof vscode.TabInputTextDiff ? input.modified : input instanceof vscode.TabInputText && input.uri;
        return uri && uri.scheme === SCHEME && !reviews.includes(uri.query);
      });
    if (over.length > 0) await vscode.window.tabGroups.close(over, true);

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

  dispose(): void {
    this.registration.dispose();
  }

  /** The focus stays where it is, since the user may be typing. */
  private async display({ id, files }: Review): Promise<void> {
    const uriOf = (path: string) => vscode.Uri.from({ scheme: SCHEME, path, query: id });
    const options = { preserveFocus: true, preview: false };
    for (const [index, { path, isExact }] of [...files.entries()].reverse()) {
      const sides = ["before", "after"].map((side) => uriOf(`/${side}/${index}/${basename(path)}`));
      const title = `${basename(path)} (${isExact ? "proposed" : "the request; its outcome is not known"})`;
      await vscode.commands.executeCommand("vscode.diff", ...sides, title, {
        ...options,
        viewColumn: vscode.ViewColumn.One,
      });
    }
    await vscode.window.showTextDocument(uriOf("/context/Context.txt"), {
      ...options,
      viewColumn: vscode.ViewColumn.Two,
    });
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
