import { type Fields, fieldsOf, listOf, stringOf } from "../../../platform/json";
import { oneLine } from "../../../platform/text";
import { describeRequest } from "../permission";
import type { Line } from "./line";
import { IS_SINGLE_RUN } from "./turns";

/** Puts OpenCode's questions on record, and offers its permission prompts to be answered from Handbell too. */
export class Dialogs {
  /** By the id of each call that runs. A request does not repeat it. */
  readonly inputs = new Map<string, Fields>();
  private readonly offers = new Map<string, AbortController>();

  constructor(private readonly line: Line) {}

  async openPermission(request: Fields): Promise<void> {
    if (IS_SINGLE_RUN) return;
    const [id, permissionID] = [String(request.sessionID), String(request.id)];
    const input = this.inputs.get(String(fieldsOf(request.tool).callID)) ?? {};
    this.open(request, describeRequest(request, input));
    const offer = new AbortController();
    this.offers.set(permissionID, offer);
    const answer = await this.line.ask(
      id,
      "permission",
      { request, input },
      { asksPerson: true, signal: offer.signal },
    );
    const response = stringOf(answer?.response);
    if (this.offers.delete(permissionID) && response)
      await this.line.input.client.postSessionIdPermissionsPermissionId({
        path: { id, permissionID },
        body: { response },
      });
  }

  openQuestion(request: Fields): void {
    this.open(request, stringOf(listOf(request.questions)[0]?.question) ?? "OpenCode asks a question");
  }

  /** A refusal ends the turn, and OpenCode calls that no error. */
  close({ sessionID, requestID }: Fields, isRefused: boolean): void {
    const [id, { activity }] = [String(requestID), this.line];
    this.offers.get(id)?.abort();
    this.offers.delete(id);
    activity.change(String(sessionID), (session) => {
      session.dialogs.delete(id);
      if (isRefused) session.ending = { isInterrupted: true };
    });
  }

  private open({ sessionID, id }: Fields, detail: string): void {
    this.line.activity.change(String(sessionID), ({ dialogs }) => dialogs.set(String(id), oneLine(detail)));
  }
}
