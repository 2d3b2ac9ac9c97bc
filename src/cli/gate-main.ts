import { text } from "node:stream/consumers";
import { messageOf } from "../platform/errors";
import { StateFolder } from "../platform/state-folder";
import type { HubNotices, HubRequests } from "../protocol/messages";
import { Peer } from "../protocol/peer";
import type { ToolCall } from "../protocol/policy";
import { judgeCall } from "../tasks/policy/gate";

const BLOCK = 2;

async function askPerson(id: string, call: ToolCall): Promise<boolean> {
  const hub = await Peer.connect<HubRequests, HubNotices>(StateFolder.of().socket("hub"));
  const approved = await hub?.request("askForCall", { id, call }).catch(() => false);
  hub?.close();
  return approved === true;
}

// Until there is an answer, any way of ending is a denial.
process.exitCode = BLOCK;
text(process.stdin)
  .then((payload) => judgeCall(process.argv[2] ?? "", payload, askPerson))
  .then(
    (answer) => process.stdout.write(answer, () => process.exit(0)),
    (error) => process.stderr.write(`Handbell could not check this call, so it is denied: ${messageOf(error)}\n`),
  );
