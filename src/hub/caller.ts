import type { Environment } from "../platform/environment";
import type { HubNotices, HubRequests } from "../protocol/messages";
import type { Peer } from "../protocol/peer";

/** One client, with what it said in its hello. */
export interface Caller {
  peer: Peer<HubRequests, HubNotices>;
  env: Environment;
  pid: number;
}
