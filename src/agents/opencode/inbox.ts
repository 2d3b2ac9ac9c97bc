import { fetchingSession, type Inbox } from "../inbox";

export const inbox: Inbox = {
  fetchesFor: fetchingSession,
  isReceipt: ({ role }) => role === "user",
};
