// The same code runs in the sandbox and in the peer. The peer's clock counts whole milliseconds,
// so a sample is the mean nanoseconds of a batch. The first batch warms up.
export async function smallCalls(tools, batches, size) {
  const samples = [];
  for (let batch = 0; batch <= batches; batch++) {
    const began = performance.now();
    for (let number = 0; number < size; number++) {
      const value = await tools.echo({ number, text: "hello" });
      if (value.number !== number) throw new Error("echo gave another value");
    }
    samples.push(((performance.now() - began) * 1e6) / size);
  }
  return samples.slice(1);
}
