"""The contract of an engine, and the parts that engines are made of."""
