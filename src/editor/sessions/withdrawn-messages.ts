import * as vscode from "vscode";
import { oneLine } from "../../platform/text";
import type { Session } from "../../protocol/session";
import { offer, running } from "../commands";

/** In an editor of its own, where the text outlasts the notification and a reload. */
export async function giveBack(session: Session, messages: string[]): Promise<void> {
  const document = await vscode.workspace.openTextDocument({ content: messages.join("\n\n") });
  await vscode.window.showTextDocument(document, { preview: false });
  const what = messages.length === 1 ? "message was" : `${messages.length} messages were`;
  void offer("info", `Your queued ${what} not sent to "${oneLine(session.title, 60)}". The text is in the editor.`, {
    "Send Now": () => running("send", session, document.isClosed ? messages.join("\n\n") : document.getText())(),
  });
}
