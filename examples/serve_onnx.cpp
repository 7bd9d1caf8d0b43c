// Serves an exported classifier with named columns and text labels, without Python.
//
//     serve_onnx forest.onnx < rows.tsv
//
// The first line holds the inputs' names, in any order. Cells are separated by tabs, and an empty
// one is a gap. Each row's label and probabilities are printed on a line.

#include <onnxruntime_cxx_api.h>

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

using Cells = std::vector<std::string>;

Cells split(const std::string& line) {
    Cells cells;
    std::istringstream stream(line + '\t');  // so that a gap at the end is a cell too
    for (std::string cell; std::getline(stream, cell, '\t');) cells.push_back(cell);
    return cells;
}

std::map<std::string, Cells> read_columns(std::istream& in) {
    std::map<std::string, Cells> columns;
    std::string line;
    std::getline(in, line);
    const Cells names = split(line);
    while (std::getline(in, line)) {
        const Cells row = split(line);
        if (row.size() != names.size()) throw std::runtime_error("wrong number of cells: " + line);
        for (size_t j = 0; j < row.size(); j++) columns[names[j]].push_back(row[j]);
    }
    return columns;
}

double to_number(const std::string& cell) {
    char* end;
    const double number = std::strtod(cell.c_str(), &end);
    if (*end) throw std::runtime_error("not a number: " + cell);
    return cell.empty() ? NAN : number;
}

Ort::Value to_tensor(const Cells& cells, ONNXTensorElementDataType type) {
    const int64_t n_rows = cells.size();
    auto tensor = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), &n_rows, 1, type);
    for (int64_t i = 0; i < n_rows; i++) {
        if (type == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING) {
            tensor.FillStringTensorElement(cells[i].c_str(), i);
        } else {
            tensor.GetTensorMutableData<double>()[i] = to_number(cells[i]);
        }
    }
    return tensor;
}

void serve(const std::filesystem::path& model) {
    Ort::Env environment;
    Ort::Session session(environment, model.c_str(), Ort::SessionOptions());
    const auto columns = read_columns(std::cin);

    std::vector<const char*> names;
    std::vector<Ort::Value> inputs;
    for (size_t j = 0; j < session.GetInputCount(); j++) {
        const std::string name =
            session.GetInputNameAllocated(j, Ort::AllocatorWithDefaultOptions()).get();
        const auto column = columns.find(name);
        if (column == columns.end()) throw std::runtime_error("no cells for the input " + name);
        const auto type = session.GetInputTypeInfo(j).GetTensorTypeAndShapeInfo().GetElementType();
        names.push_back(column->first.c_str());
        inputs.push_back(to_tensor(column->second, type));
    }

    const char* wanted[] = {"label", "probabilities"};
    const auto outputs =
        session.Run(Ort::RunOptions(), names.data(), inputs.data(), inputs.size(), wanted, 2);
    const auto shape = outputs[1].GetTensorTypeAndShapeInfo().GetShape();
    const double* probability = outputs[1].GetTensorData<double>();
    std::cout << std::setprecision(17);
    for (int64_t i = 0; i < shape[0]; i++) {
        std::cout << outputs[0].GetStringTensorElement(i);
        for (int64_t k = 0; k < shape[1]; k++) std::cout << '\t' << *probability++;
        std::cout << '\n';
    }
}

int main(int argc, char** argv) {
    try {
        if (argc != 2) throw std::runtime_error("usage: serve_onnx forest.onnx < rows.tsv");
        serve(argv[1]);
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
