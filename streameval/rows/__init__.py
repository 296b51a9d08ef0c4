"""What the layers share: the schema, blocks of rows, codebooks, the clock, errors and the codec."""
