// The members that tool forms add, which webmcp-types leaves out.
interface SubmitEvent {
  readonly agentInvoked?: boolean;
  respondWith(response: Promise<unknown>): void;
}
