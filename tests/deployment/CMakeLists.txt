# deployment_test(NAME PYTHON MODULES FILES...): skipped unless that Python has the modules.
function(deployment_test name python modules)
  add_test(NAME Deployment.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${python} ${modules} ${ARGN})
  set_tests_properties(Deployment.${name} PROPERTIES
    SKIP_RETURN_CODE 77 ENVIRONMENT SNUGNET_PROGRAM=$<TARGET_FILE:snugnet_cli>)
endfunction()

deployment_test(OnnxRuntimeAndRecentOpenCv ${PROJECT_SOURCE_DIR}/.cache/deployment/bin/python
  cv2,onnx,onnxruntime,pycocotools,pytest,safetensors
  test_coco_score.py test_export.py test_opencv.py test_safetensors.py)
if(NOT SNUGNET_SANITIZE)  # it would show the sanitizers nothing new
  deployment_test(DebiansOpenCv /usr/bin/python3 cv2,pytest test_opencv.py)
endif()
