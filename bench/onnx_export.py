"""A checkpoint as ONNX graphs, in each form that ONNX Runtime may run fastest."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import onnx
import torch
from cache import BENCH_DIRECTORY, get_cached_directory, list_package_versions
from networks import Network, load_network
from onnxruntime.quantization import QuantType, matmul_nbits_quantizer, quantize_dynamic

INPUT_NAMES = ["tokens", "positions", "logit_indices", "query_ranks", "key_ranks", "key_ends"]
GRAPH_FILE = "model.onnx"
# A smaller output layer costs little time, so it is left unquantized for its accuracy.
MIN_QUANTIZED_OUTPUT_WEIGHTS = 1_000_000
# The `accuracy_level` with which MatMulNBits also quantizes its activations, and uses packed int8 dot products.
INT8_ACCURACY_LEVEL = 4


@dataclass(frozen=True)
class GraphFormat:
    float_type: Literal["f32", "f16"]
    # `int8` is dynamic quantization. The other two are MatMulNBits with 8-bit weights, in blocks of 32.
    quantization: Literal["int8", "q8", "q8-dot"] | None
    # A CPU graph takes one puzzle, which needs fewer shape computations. A WebGPU graph takes a batch.
    device: Literal["cpu", "webgpu"]

    def get_name(self) -> str:
        return "-".join(filter(None, [self.float_type, self.quantization]))


def create_example_inputs(network: Network, batch_size: int) -> tuple[list[Any], list[dict[int, Any]]]:
    """Returns the tensors to trace `network` with, and the dynamic dimensions of each."""
    dynamic = torch.export.Dim.DYNAMIC
    cache_shapes = network.list_cache_shapes()
    token_count = network.fixed_length or 32
    cached_count = 5 if cache_shapes else 0
    logit_count = 1 if network.fixed_length else 7
    key_count = cached_count + token_count
    lengths = [token_count, token_count, logit_count, token_count, key_count, key_count]
    tensors = [torch.zeros(batch_size, length, dtype=torch.int32) for length in lengths]
    dimensions = [{} if network.fixed_length else {1: dynamic} for _ in lengths]
    for head_count, head_size in cache_shapes:
        tensors.append(torch.zeros(batch_size, head_count, cached_count, head_size, dtype=network.unit_weight.dtype))
        dimensions.append({2: dynamic})
    return tensors, [shape | {0: dynamic} if batch_size > 1 else shape for shape in dimensions]


def write_float_graph(checkpoint: Path, graph_format: GraphFormat, path: Path) -> None:
    network = load_network(checkpoint).eval()
    # onnxruntime-web has no WebGPU kernel for ONNX's Attention, and would copy every layer to the CPU for it.
    network.fuses_attention = graph_format.device == "cpu"
    if graph_format.float_type == "f16":
        network.half()
    tensors, dimensions = create_example_inputs(network, batch_size=1 if graph_format.device == "cpu" else 2)
    dynamic_shapes = torch.export.ShapesCollection()
    for tensor, shape in zip(tensors, dimensions, strict=True):
        dynamic_shapes[tensor] = shape
    cache_names = [f"cache_{index}" for index in range(len(network.list_cache_shapes()))]
    program = torch.export.export(network, tuple(tensors), dynamic_shapes=dynamic_shapes)
    model = torch.onnx.export(
        program, input_names=INPUT_NAMES + cache_names, opset_version=23, verbose=False
    ).model_proto
    used_names = {name for node in model.graph.node for name in node.input}
    for unused_input in [value for value in model.graph.input if value.name not in used_names]:
        model.graph.input.remove(unused_input)
    del model.graph.value_info[:]
    onnx.save(model, path)


def list_unquantized_nodes(model: Any) -> list[str]:
    weight_counts = {tensor.name: torch.Size(tensor.dims).numel() for tensor in model.graph.initializer}
    linear_nodes = [node for node in model.graph.node if node.op_type == "MatMul" and node.input[1] in weight_counts]
    output_layer = linear_nodes[-1]
    return [output_layer.name] if weight_counts[output_layer.input[1]] < MIN_QUANTIZED_OUTPUT_WEIGHTS else []


def has_vnni() -> bool:
    return bool(torch.backends.cpu.get_cpu_capability() != "AVX2")


def write_quantized_graph(float_graph: Path, graph_format: GraphFormat, path: Path) -> None:
    model = onnx.load(float_graph)
    excluded_nodes = list_unquantized_nodes(model)
    if graph_format.quantization == "int8":
        quantize_dynamic(
            model,
            path,
            ["MatMul"],
            per_channel=True,
            weight_type=QuantType.QInt8,
            # Without VNNI, the x86 kernels saturate on 8-bit weights. 7-bit weights run at the same speed.
            reduce_range=not has_vnni(),
            nodes_to_exclude=excluded_nodes,
        )
        return
    quantizer = matmul_nbits_quantizer.MatMulNBitsQuantizer(
        model,
        bits=8,
        block_size=32,
        is_symmetric=True,
        accuracy_level=INT8_ACCURACY_LEVEL if graph_format.quantization == "q8-dot" else None,
        nodes_to_exclude=excluded_nodes,
    )
    quantizer.process()
    onnx.save(quantizer.model.model, path)


def get_graph(model_name: str, checkpoint: Path, graph_format: GraphFormat) -> Path:
    """Returns the path of the ONNX file, which is exported unless it is cached."""

    def write_graph(directory: Path) -> None:
        if graph_format.quantization is None:
            write_float_graph(checkpoint, graph_format, directory / GRAPH_FILE)
        else:
            float_format = GraphFormat(graph_format.float_type, None, graph_format.device)
            write_quantized_graph(get_graph(model_name, checkpoint, float_format), graph_format, directory / GRAPH_FILE)

    dependencies: list[Path | str] = [checkpoint, Path(__file__), BENCH_DIRECTORY / "networks.py", str(has_vnni())]
    dependencies += list_package_versions("torch", "onnx", "onnxscript", "onnxruntime")
    name = f"onnx/{model_name}-{graph_format.device}-{graph_format.get_name()}"
    return get_cached_directory(name, dependencies, write_graph) / GRAPH_FILE
