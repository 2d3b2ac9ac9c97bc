import { HandbellError } from "../../platform/errors";
import { peekJson, statOf, writeJson } from "../../platform/files";
import { fieldsOf } from "../../platform/json";
import { isHostName, MAX_HOSTS, requireHostName } from "../../protocol/hosts/host";
import { forgetSighting } from "../../protocol/hosts/last-seen";
import type { hostRequests } from "../../protocol/requests/hosts";
import type { HubHandlers } from "../dispatcher";
import type { Services } from "../services";

type Dependencies = Pick<Services, "state" | "windows" | "authority">;

export function hostHandlers({ state, windows, authority }: Dependencies): HubHandlers<typeof hostRequests> {
  const path = state.file("hosts.json");
  const listed = (): string[] => {
    const { hosts = statOf(path) ? undefined : [] } = fieldsOf(peekJson(path));
    if (Array.isArray(hosts) && hosts.every(isHostName)) return [...new Set(hosts)];
    throw new HandbellError(
      "failed",
      `${path} is damaged, so no other machine is listed. Delete it, and add them again.`,
    );
  };

  return {
    hosts: listed,
    listHost({ host, isListed }) {
      const before = listed();
      if (isListed) requireHostName(host);
      else if (!before.includes(host))
        throw new HandbellError("usage", `${host} is not among your machines. "handbell hosts" lists them.`);
      const hosts = isListed ? [...new Set([...before, host])] : before.filter((other) => other !== host);
      if (hosts.length > MAX_HOSTS)
        throw new HandbellError("usage", `Handbell lists ${MAX_HOSTS} machines at most. Remove one first.`);
      writeJson(path, { format: 1, hosts });
      if (!isListed) forgetSighting(state, host);
      windows.announce("hosts");
      return hosts;
    },
    async permitReaching({ host }, identify) {
      const by = await identify();
      await authority.permitHost(by, host, { deed: `read the sessions and tasks on ${host}` });
      return { onlyReads: by.kind !== "person" };
    },
    ringsHeard: ({ keys }) => windows.noteHeard(keys),
  };
}
