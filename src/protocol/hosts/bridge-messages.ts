import * as z from "zod";
import { nothing, path } from "../fields";
import { returning } from "../peer";

/** The most that one `readFile` gives. */
export const FILE_PIECE_BYTES = 512 * 1024;

const channel = z.object({ channel: z.int().min(1) });

/** What a client asks of `handbell bridge` on another machine, which may be of any later version: only add. */
export const bridgeRequests = {
  /** A connection of the bridge's own to its hub, or to a keeper. False if that keeper has ended. */
  open: returning<boolean>().takes(
    channel.extend({
      keeper: z
        .string()
        .regex(/^[\da-f]{1,32}$/)
        .optional(),
    }),
  ),
  call: returning<unknown>().takes(channel.extend({ method: z.string(), params: z.unknown() })),
  close: returning().takes(channel),
  /** `piece` is in base64. Nothing if there is no such file. */
  readFile: returning<{ size: number; piece: string } | undefined>().takes(z.object({ path, start: z.int().min(0) })),
  /** Answered once its hubs have. A bridge that hears nothing for long ends. */
  ping: returning().takes(nothing),
};

export type BridgeRequests = typeof bridgeRequests;

export interface BridgeNotices {
  notice: { channel: number; name: string; notice: unknown };
  closed: { channel: number };
}
