/** For a suite whose tests each build on the one before. Mocha's own `bail` would end the other files' runs too. */
export function stopAtFirstFailure() {
  beforeEach(function () {
    const failed = this.test.parent.tests.find(({ state }) => state === "failed");
    if (failed) throw new Error(`The remaining steps build on "${failed.title}".`);
  });
}
