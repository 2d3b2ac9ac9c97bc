import { type CommandTable, offer } from "../commands";
import type { EditorServices } from "../editor-services";
import { nothingToChoose, pick } from "../pickers";

const SCOPES = { session: "for this session", folder: "always in this folder", setting: "by your settings" };

export function grantCommands({ hub }: EditorServices): CommandTable {
  return {
    revokeGrant: async () => {
      const choices = (await hub.request("grants", {})).map(({ id, grant, isAllowed, scope, holder }) => ({
        value: id,
        label: `${grant}: ${isAllowed ? "allowed" : "denied"} ${SCOPES[scope]}`,
        description: holder,
      }));
      if (choices.length === 0) throw nothingToChoose("You have given agents no grant, and denied none.");
      const { grant, holder } = await hub.request("revokeGrant", {
        id: await pick("Choose what to take back", choices),
      });
      void offer(
        "info",
        `Your answer on "${grant}" for ${holder} is taken back. An agent that needs it will ask again.`,
      );
    },
  };
}
