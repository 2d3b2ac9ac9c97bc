import type { permissionRequests } from "../../protocol/requests/permissions";
import type { HubHandlers } from "../dispatcher";
import type { Services } from "../services";

type Dependencies = Pick<Services, "permissions">;

export function permissionHandlers({ permissions }: Dependencies): HubHandlers<typeof permissionRequests> {
  return {
    permission: ({ id }) => permissions.get(id),
    answerPermission: ({ id, allow }) => permissions.answer(id, allow),
  };
}
